// Logging in, choosing the page by the address, and keeping it fresh.
//
// A page is a function of {main, id, query, choices, metrics, act} that builds its elements. It may
// return a `refresh` function, which is called every second, and at once after an action. Only
// pages with charts wait for `metrics`.

import { chartedMetrics, get, token } from "./api.js";
import { discardCharts } from "./charts.js";
import { code, h, note } from "./dom.js";
import compare from "./pages/compare.js";
import hospitals from "./pages/hospitals.js";
import ledger from "./pages/ledger.js";
import run from "./pages/run.js";
import runs from "./pages/runs.js";
import start from "./pages/start.js";
import { studies, study } from "./pages/studies.js";

const PAGES = { runs, "runs/": run, compare, start, studies, "studies/": study, hospitals, ledger };
const main = document.querySelector("main");
const byId = (id) => document.getElementById(id);
let visit = 0;
let wake = () => {};

function trouble(error) {
  byId("trouble").hidden = !error;
  byId("trouble").textContent = error?.message ?? "";
}

/** Makes a handler that runs an action, and shows why it failed until the next one. */
const act = (action) => async (event) => {
  event.preventDefault();
  try {
    await action(event);
    trouble(null);
  } catch (error) {
    trouble(error);
    byId("trouble").scrollIntoView({ block: "nearest" });
  }
  wake();
};

function logIn(refused) {
  const field = h("input", { type: "password", required: true, autocomplete: "off", pattern: "\\s*[!-~]+\\s*" });
  const onsubmit = act(() => { token.set(field.value.trim()); show(); });
  main.replaceChildren(h("h1", {}, "Log in"), h("form.card", { onsubmit },
    note(refused ? "That token was refused. " : "", "Open the link that ", code("make up"), " or ", code("fedward up"),
      " printed, or paste ", code("FEDWARD_TOKEN"), " from ", code(".env"), "."),
    h("div.fields", {}, h("label", {}, "Token", field)),
    h("div", {}, h("button.primary", {}, "Log in"))));
  field.focus();
}

function markHeader(section, choices) {
  byId("start").hidden = !choices?.can_write;
  byId("read-only").hidden = choices?.can_write ?? true;
  byId("log-out").hidden = !choices;
  for (const each of document.querySelectorAll("nav a")) {
    if (each.hash === `#/${section}`) each.setAttribute("aria-current", "page");
    else each.removeAttribute("aria-current");
  }
}

async function show() {
  const mine = ++visit;
  if (location.hash.startsWith("#token=")) {
    token.set(location.hash.slice("#token=".length));
    history.replaceState(null, "", "#/runs");
  }
  const address = new URL(location.hash.slice(1) || "/runs", location.origin);
  const [, section, id] = address.pathname.split("/");
  discardCharts(main);
  main.replaceChildren();
  trouble(null);
  let refresh, failed;
  while (mine === visit) {
    try {
      if (!token.get()) return markHeader(null, null), logIn(false);
      if (!refresh) {
        const page = PAGES[id ? `${section}/` : section] ?? runs;
        const [choices, metrics] = await Promise.all([get("choices"), [run, compare].includes(page) && chartedMetrics()]);
        if (mine !== visit) return;
        markHeader(section, choices);
        main.replaceChildren();
        refresh = page({ main, id: Number(id), query: address.searchParams, choices, metrics, act });
        main.focus({ preventScroll: true });
      }
      await refresh();
      document.title = `${main.querySelector("h1").textContent} · Fedward`;
      if (failed) trouble((failed = null));
    } catch (error) {
      if (mine !== visit) return;
      if (error.status === 401) return token.forget(), markHeader(null, null), logIn(true);
      trouble((failed = error));
      if (error.status === 404) return;
    }
    await new Promise((resolve) => { wake = resolve; setTimeout(resolve, document.hidden ? 10_000 : 1000); });
  }
}

byId("log-out").onclick = () => { token.forget(); show(); };
addEventListener("hashchange", show);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", show);
show();
