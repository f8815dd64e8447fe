import { get, post } from "../api.js";
import { card, code, datasetName, fill, h, note, options, select, words } from "../dom.js";

const field = (text, input, ...after) => h("label", {}, text, input, after);
const offer = (element, choices) => element.replaceChildren(...options(choices));

/** An input for each option. One that is left empty keeps its default. */
const optionFields = (defaults) => Object.entries(defaults).map(([name, value]) =>
  field(words(name), h("input", { name, placeholder: value === null ? "automatic" : JSON.stringify(value).replaceAll('"', "") })));

function typed(container) {
  const parsed = (text) => { try { return JSON.parse(text); } catch { return text; } };
  const filled = [...container.querySelectorAll("input")].filter((input) => input.value.trim());
  return Object.fromEntries(filled.map((input) => [input.name, parsed(input.value.trim())]));
}

export default function start({ main, choices, act }) {
  let datasets = [];
  const [dataset, model, strategy, mitigate] = [0, 1, 2, 3].map(() => select({}));
  const number = (value, min) => h("input", { type: "number", value, min, required: true });
  const [name, rounds, seed, seeds] = [h("input", { maxlength: 200 }), number(20, 1), number(0, 0), number(1, 1)];
  const [summary, modelOptions, strategyOptions] = [h("p.muted"), h("div.fields"), h("div.fields")];
  const forStudy = h("div.fields", { hidden: true }, field("Number of seeds", seeds), field("Try to close the gaps by", mitigate));
  const kind = (text, checked) => h("label", {},
    h("input", { type: "radio", name: "kind", checked, onchange: () => (forStudy.hidden = checked) }), ` ${text}`);

  const chosenData = () => datasets.find((each) => each.name === dataset.value);
  const chosenModel = () => choices.models.find((each) => each.name === model.value);
  strategy.onchange = () => strategyOptions.replaceChildren(...(strategy.disabled ? [] : optionFields(choices.strategies[strategy.value])));
  model.onchange = () => {
    const card = chosenModel();
    summary.textContent = `${card.name}: ${card.summary}.`;
    rounds.value = card.rounds;
    strategy.disabled = !card.averaged;
    offer(strategy, card.averaged ? Object.fromEntries(Object.keys(choices.strategies).map((each) => [each, each])) : { fedavg: "none: trees are not averaged" });
    modelOptions.replaceChildren(...optionFields(card.options));
    strategy.onchange();
  };
  dataset.onchange = () => {
    const data = chosenData();
    const fitting = choices.models.filter((each) => each.kinds.includes(data.kind));
    offer(model, Object.fromEntries(fitting.map((each) => [each.name, each.name])));
    model.value = fitting.find((each) => each.default_for.includes(data.kind)).name;
    offer(mitigate, { "": "nothing", ...Object.fromEntries(data.groups.map((each) => [each, words(each)])) });
    model.onchange();
  };

  const onsubmit = act(async () => {
    const label = name.value.trim() || null;
    const run = {
      model: { ...typed(modelOptions), name: model.value }, strategy: { ...typed(strategyOptions), name: strategy.value },
      rounds: Number(rounds.value), seed: Number(seed.value),
    };
    const study = { name: label, seeds: Array.from({ length: Math.min(seeds.value, 101) }, (_, k) => run.seed + k), mitigate: mitigate.value || null };
    const [path, body] = forStudy.hidden ? ["runs", { ...run, name: label }] : ["studies", { run, study }];
    location.hash = `#/${path}/${(await post(path, { ...body, dataset: dataset.value })).id}`;
  });
  const form = h("form.card", { hidden: true, onsubmit },
    h("fieldset", { "aria-label": "What to start" }, kind("A run: train one model together", true),
      kind("A study: compare training alone, together and pooled, and write a report", false)),
    h("div.fields", {}, field("Data set", dataset), field("Model", model), field("Strategy", strategy),
      field("Rounds", rounds), field("Seed", seed), field("Name (optional)", name)),
    forStudy, summary,
    h("details", {}, h("summary", {}, "Options of the model and the strategy"), h("div.stack", {}, modelOptions, strategyOptions)),
    h("div", {}, h("button.primary", { disabled: !choices.can_write }, "Start")));
  const empty = h("div.stack");
  main.append(h("h1", {}, "Start a run or study"), empty, form);

  return async () => {
    if (datasets.length) return;
    datasets = (await get("datasets")).items;
    form.hidden = !datasets.length;
    fill(empty, form.hidden && card("No data yet", note("Load a data set with ", code("make load SPEC=FILE"), " or ", code("fedward load FILE"), ". This page then offers it.")));
    if (form.hidden) return;
    offer(dataset, Object.fromEntries(datasets.map((each) => [each.name, datasetName(each.name, each)])));
    dataset.onchange();
  };
}
