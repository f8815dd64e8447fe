import { download, get, post } from "../api.js";
import { chart, draw, loadCharts } from "../charts.js";
import { ACTIVE, card, datasetName, fill, h, note, notice, select, status } from "../dom.js";
import { confusion, figures, groups, hospitals, settings } from "./results.js";
import { runName } from "./runs.js";

const ADVICE = {
  queued: ["warn", "This run starts when those before it have ended. If none is running, see that the aggregator is up."],
  waiting: ["warn", "It goes on by itself when they are back. Their logs may say why they are not."],
  failed: ["bad", "Mend the cause, then add rounds to go on from the last stored one."],
  cancelled: ["warn", "Add rounds to go on from the last stored one."],
};
const sentence = (text) => `${text.replace(/^(?!hospital)./, (first) => first.toUpperCase()).replace(/\.$/, "")}. `;

export default function run({ main, id, choices, metrics, act }) {
  loadCharts();
  const [title, about, notices, headline, tables, details] = ["h1.grow", "p.muted", "div.stack", "div", "div.stack", "div"].map((tag) => h(tag));
  const more = h("input.short", { type: "number", min: 1, value: 5, required: true, "aria-label": "Rounds to add" });
  const adding = h("form.row", { hidden: !choices.can_write, onsubmit: act(() => post(`runs/${id}/rounds`, { count: Number(more.value) })) },
    more, h("button", {}, "Add rounds"));
  const cancel = h("button", { hidden: true, onclick: act(() => post(`runs/${id}/cancel`)) }, "Cancel run");
  const save = (text, path) => h("button", { disabled: true, onclick: act(() => download(`runs/${id}/${path}`)) }, text);
  const [last, best, csv] = [save("Last model", "model"), save("Best model", "model?round=best"), save("Rounds as CSV", "rounds.csv")];

  let series, shown;
  const metric = select(metrics, { "aria-label": "Metric by hospital", onchange: act(() => (shown = null)) });
  metric.value = "f1";
  const charts = { rates: chart("Recall, precision and F1 by round"), loss: chart("Loss by round"), sites: chart("Each hospital by round"), roc: chart("ROC curve"), pr: chart("Precision-recall curve") };
  const curves = h("div.grid", { hidden: true }, card("ROC curve", charts.roc), card("Precision and recall", charts.pr));
  const body = h("div.stack", { hidden: true }, headline,
    h("div.grid", {}, card("Test patients", charts.rates), card("Loss", charts.loss),
      card(null, h("div.row", {}, h("h2.grow", {}, "By hospital"), metric), charts.sites)),
    tables, curves);
  main.append(h("div", {}, h("div.row", {}, title, adding, cancel, last, best, csv), about), notices, body, details);

  async function drawRounds(chosen) {
    const fresh = series?.metric === chosen ? series : null;
    const added = await get(`runs/${id}/series?after=${fresh?.round.at(-1) ?? 0}&by_hospital=${chosen}`);
    for (const part of fresh ? ["test", "validation", "by_hospital"] : []) {
      for (const name in added[part]) added[part][name] = fresh[part][name].concat(added[part][name]);
    }
    series = { ...added, round: (fresh?.round ?? []).concat(added.round), metric: chosen };
    const line = (name, y) => ({ name, x: series.round, y });
    await draw(charts.rates, ["recall", "precision", "f1"].map((name) => line(metrics[name], series.test[name])));
    await draw(charts.loss, [line("Test", series.test.loss), line("Validation", series.validation.loss)]);
    await draw(charts.sites, Object.entries(series.by_hospital).map(([name, y]) => line(name, y)));
  }

  async function drawCurves(assessment) {
    curves.hidden = !assessment?.curves;
    if (curves.hidden) return;
    const line = (points) => [{ name: "", x: points.map((p) => p[0]), y: points.map((p) => p[1]) }];
    await draw(charts.roc, line(assessment.curves.roc), { x: "False-positive rate", y: "Recall", unit: true });
    await draw(charts.pr, line(assessment.curves.precision_recall), { x: "Recall", y: "Precision", unit: true });
  }

  return async () => {
    const run = await get(`runs/${id}`);
    const done = run.completed_rounds;
    title.textContent = runName(run);
    fill(about, status(run.status), ` · round ${done} of ${run.rounds} · ${run.spec.model.name} on ${datasetName(run.dataset, run.data)}`,
      run.best_round && ` · best on validation patients: round ${run.best_round}`);
    cancel.hidden = !choices.can_write || !ACTIVE.includes(run.status);
    last.disabled = csv.disabled = !done;
    best.disabled = !run.best_round;
    const [tone, advice] = ADVICE[run.status] ?? [];
    fill(notices, tone && notice(tone, run.reason && h("b", {}, sentence(run.reason)), advice),
      !done && !tone && card(null, note(run.rounds ? "The first round is under way. It also prepares each hospital’s data." : "No rounds yet. Add some to begin.")),
      run.data.notes.map((text) => notice("warn", text)));
    fill(details, settings(run));

    const complete = run.status === "completed";
    // The user may choose another metric while this one is on its way.
    const wanted = `${done} ${complete} ${metric.value}`;
    if (!done || shown === wanted) return;
    body.hidden = false;
    const [round, assessment] = await Promise.all([get(`runs/${id}/rounds/${done}`), complete && get(`runs/${id}/assessment`), drawRounds(metric.value)]);
    fill(headline, figures(round, assessment, metrics));
    fill(tables, h("div.grid", {}, hospitals(round, metrics), confusion(round, run)), groups(round, metrics));
    await drawCurves(assessment || null);
    shown = wanted;
  };
}
