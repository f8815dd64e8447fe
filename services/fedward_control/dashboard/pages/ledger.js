import { get } from "../api.js";
import { PAGE_SIZE, card, code, count, fill, h, note, notice, status, table, when } from "../dom.js";

const short = (hash) => code(hash?.slice(0, 12) ?? "–");
const SAYS = {
  key: () => "its signing key",
  run: (body) => `run ${body.run} begins on ${body.dataset}`,
  round: (body) => [`run ${body.run}, round ${body.round}, model `, short(body.model_sha256), body.revoked.length > 0 && `; revoked: ${body.revoked.join(", ")}`],
  tree: (body) => [`run ${body.run}, tree `, short(body.sha256)],
  verdict: (body) => `run ${body.run}: distrusts ${body.distrusts.join(", ") || "nobody"}`,
};

function verdict(state) {
  const offline = ["To check it without trusting control, use ", code("fedward ledger export"), " and ", code("fedward ledger verify"), "."];
  if (!state.ok) return notice("bad", h("b", {}, "✕ The ledger does not verify. "), "A hospital’s own copy disagrees with it. ", offline);
  if (!state.copies.length) return notice("warn", h("b", {}, "No hospital has verified the ledger yet. "), "They do so at the end of each run.");
  const verified = Math.max(...state.copies.map((copy) => copy.entries));
  return notice("good", h("b", {}, "✓ The ledger verifies. "),
    `Hospitals have checked the signatures and hashes of ${count(verified).numeric} of its ${count(state.entries).numeric} entries, and their copies agree. `, offline);
}

export default function ledger({ main }) {
  const content = h("div.stack");
  main.append(h("h1", {}, "Ledger"), content);
  return async () => {
    const state = await get("ledger/status");
    if (!state.entries) return fill(content, card("The ledger is empty", note("Every round of every run adds a signed entry.")));
    const page = await get(`ledger?limit=${PAGE_SIZE}&offset=${Math.max(0, state.entries - PAGE_SIZE)}`);
    const copies = state.copies.map((copy) => [copy.hospital, [status(copy.agrees && !copy.alarm ? "agrees" : "alarm"), copy.alarm && ` ${copy.alarm}`],
      count(copy.entries), short(copy.hash), when(copy.heard_at)]);
    const entries = page.items.reverse().map((entry) => [count(entry.index), entry.kind, entry.author, SAYS[entry.kind](entry.body), short(entry.hash)]);
    fill(content, verdict(state),
      copies.length > 0 && card("Each hospital’s copy", table(["Hospital", "State", "Entries", "Last hash", "Heard"], copies)),
      card("The latest entries", table(["Entry", "Kind", "Signed by", "Says", "Hash"], entries)));
  };
}
