// The tables of one round. `labels` are those of the charted metrics, by name.

import { card, code, count, h, note, rate, table, words } from "../dom.js";

const scope = (name, metrics) => (metrics.withheld ? `${name} (some withheld)` : name);

export function figures(round, assessment, labels) {
  const estimates = assessment?.overall?.metrics ?? {};
  const figure = (name) => h("div", {}, h("span.muted", {}, labels[name]), h("b", {}, rate(round.metrics[name]).numeric),
    estimates[name]?.low != null && h("small", {}, `${rate(estimates[name].low).numeric} to ${rate(estimates[name].high).numeric}`));
  const defined = Object.keys(labels).filter((name) => round.metrics[name] != null);
  const ranged = defined.some((name) => estimates[name]?.low != null);
  return card(null, h("div.figures", {}, defined.map(figure)),
    note(`Round ${round.round}, on ${count(round.metrics.examples).numeric} test examples.`, ranged && " Ranges are 95% intervals, where the patients are enough for one."));
}

export function hospitals(round, labels) {
  const names = ["recall", "precision", "f1", round.threshold == null ? "accuracy" : "auroc"];
  const rows = Object.entries(round.by_hospital).map(([name, m]) => [scope(name, m), count(m.examples), ...names.map((each) => rate(m[each]))]);
  return card("Each hospital’s test patients", table(["Hospital", "Examples", ...names.map((each) => labels[each])], rows),
    Object.entries(round.absent).map(([name, reason]) => note(`${name} missed this round: ${reason}`)));
}

export function confusion(round, run) {
  const { classes, positive } = run.data;
  const merged = (side) => classes.filter((_, k) => positive.includes(k) === side).join("/");
  const names = round.confusion.length === classes.length ? classes : [merged(false), merged(true)];
  const cell = (value, hit) => ({ numeric: h(hit ? "b" : "span", {}, count(value).numeric) });
  const rows = round.confusion.map((row, k) => [names[k], ...row.map((value, j) => cell(value, j === k))]);
  return card("Confusion matrix", table(["True ↓  predicted →", ...names], rows));
}

export function groups(round, labels) {
  const names = round.threshold == null ? ["accuracy", "recall"] : ["recall", "false_positive_rate", "selection_rate", "accuracy"];
  const headings = { ...labels, false_positive_rate: "False positives", selection_rate: "Flagged" };
  const cards = Object.entries(round.by_group).map(([attribute, byGroup]) => {
    const gaps = round.gaps[attribute];
    const rows = Object.entries(byGroup).map(([name, m]) => [scope(name, m), count(m.examples), ...names.map((each) => rate(m[each]))]);
    rows.push([h("b", {}, "Largest gap"), "", ...names.map((each) => ({ numeric: h("b", {}, rate(gaps[each]?.difference).numeric) }))]);
    return card(`By ${words(attribute)}`, table(["Group", "Examples", ...names.map((each) => headings[each])], rows),
      gaps[names[0]] && note(`Lowest ${names[0]}: ${gaps[names[0]].worst}.`));
  });
  return cards.length > 0 && h("div.grid.wide", {}, cards);
}

/** A run's settings that hold anything, as [name, text], with `model.epochs` for nested ones. */
export function flatten(spec, prefix = "") {
  return Object.entries(spec).flatMap(([key, value]) => {
    if (value === null || value.length === 0) return [];
    if (typeof value === "object" && !Array.isArray(value)) return flatten(value, `${prefix}${key}.`);
    return [[prefix + key, Array.isArray(value) ? value.join(", ") : String(value)]];
  });
}

export const settings = (run) => card(null, h("details", {}, h("summary", {}, "All settings"),
  table(["Key", "Value"], flatten(run.spec).map(([key, value]) => [code(key), value]))));
