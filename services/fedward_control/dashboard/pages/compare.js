import { get } from "../api.js";
import { chart, draw } from "../charts.js";
import { card, code, fill, h, link, note, notice, rate, select, status, table } from "../dom.js";
import { flatten } from "./results.js";
import { runName } from "./runs.js";

export default function compare({ main, query, metrics, act }) {
  const ids = (query.get("runs") ?? "").split(",").map(Number).filter(Boolean).slice(0, 20);
  let shown;
  const metric = select(metrics, { "aria-label": "Metric", onchange: act(() => (shown = null)) });
  metric.value = "f1";
  const [curves, tables] = [chart("The runs by round"), h("div.stack")];
  main.append(h("h1", {}, "Runs side by side"), card(null, h("div.row", {}, h("h2.grow", {}, "Test patients"), metric), curves), tables);

  return async () => {
    if (!ids.length) return fill(tables, card(null, note("Tick two or more ", link("runs", "runs"), " to compare them.")));
    const runs = await Promise.all(ids.map((id) => get(`runs/${id}`)));
    if (shown === (shown = runs.map((run) => run.updated_at).join())) return;
    const series = await Promise.all(ids.map((id) => get(`runs/${id}/series`)));
    await draw(curves, runs.map((run, k) => ({ name: runName(run), x: series[k].round, y: series[k].test[metric.value] })));

    const specs = runs.map((run) => ({ dataset: run.dataset, ...Object.fromEntries(flatten({ ...run.spec, name: null })) }));
    const differing = [...new Set(specs.flatMap(Object.keys))].filter((key) => specs.some((spec) => spec[key] !== specs[0][key]));
    const judged = new Set(runs.map((run) => JSON.stringify([run.spec.evaluate_at.map((name) => run.shards[name]), run.spec.fold, run.spec.evaluate_only === "all"])));
    fill(tables,
      judged.size > 1 && notice("warn", "These runs were judged on different shards or folds, so their figures may not be comparable."),
      card("Last round", table(["Run", "Status", "Round", ...Object.values(metrics)], runs.map((run) => [
        link(`runs/${run.id}`, runName(run)), status(run.status), { numeric: run.completed_rounds }, ...Object.keys(metrics).map((name) => rate(run.metrics?.[name]))]))),
      card("Settings that differ", differing.length
        ? table(["Key", ...runs.map((run) => `Run ${run.id}`)], differing.map((key) => [code(key), ...specs.map((spec) => spec[key] ?? "–")]))
        : note("None.")));
  };
}
