import { chartedMetrics, get } from "../api.js";
import { loadCharts } from "../charts.js";
import { PAGE_SIZE, card, code, datasetName, fill, h, link, note, pager, rate, status, table, when } from "../dom.js";

export const runName = (run) => (run.name ? `Run ${run.id}: ${run.name}` : `Run ${run.id}`);

export default function runs({ main, query }) {
  const chosen = new Set();
  const list = h("div");
  const onclick = () => (location.hash = `#/compare?runs=${[...chosen]}`);
  const compare = h("button", { disabled: true, onclick }, "Compare the ticked runs");
  main.append(h("div.row", {}, h("h1.grow", {}, "Runs"), compare), list);

  const tick = (run) => h("input", {
    type: "checkbox", checked: chosen.has(run.id), "aria-label": `Compare run ${run.id}`,
    onchange: (event) => {
      event.target.checked ? chosen.add(run.id) : chosen.delete(run.id);
      compare.disabled = chosen.size < 2;
    },
  });

  return async () => {
    const page = await get(`runs?limit=${PAGE_SIZE}&offset=${Number(query.get("from"))}`);
    // While runs are being ticked, the rows stay where they are.
    if (chosen.size || document.activeElement.type === "checkbox") return;
    // These load while the user picks a run. The page that needs them says if they cannot.
    loadCharts();
    chartedMetrics().catch(() => {});
    compare.hidden = page.total < 2;
    if (!page.total) {
      return fill(list, card("No runs yet", note(link("start", "Start one"), " on the generated data, or load your own with ",
        code("make load SPEC=FILE"), " or ", code("fedward load FILE"), ".")));
    }
    const rows = page.items.map((run) => [
      tick(run), link(`runs/${run.id}`, runName(run)), datasetName(run.dataset, run.data), run.spec.model.name,
      status(run.status), { numeric: `${run.completed_rounds} / ${run.rounds}` },
      ...["recall", "precision", "f1"].map((name) => rate(run.metrics?.[name])), when(run.created_at),
    ]);
    const header = ["", "Run", "Data set", "Model", "Status", "Rounds", "Recall", "Precision", "F1", "Started"];
    fill(list, card(null, table(header, rows), pager("runs", page)));
  };
}
