import { get } from "../api.js";
import { card, code, count, datasetName, fill, h, note, notice, percent, status, table, words } from "../dom.js";

function dataset(data) {
  const shares = (holding, attribute) => Object.entries(holding.by_group[attribute] ?? {})
    .map(([name, group]) => `${name}: ${count(group.patients).numeric}`).join(" · ");
  const groups = data.groups.slice(0, 2);
  const rows = Object.entries(data.hospitals).map(([name, holding]) => [
    holding.label ? `${name} (${holding.label})` : name,
    ...["train", "validation", "test"].map((split) => count(holding.by_split[split].patients)),
    count(holding.total.examples), percent(holding.total.prevalence), ...groups.map((each) => shares(holding, each)),
  ]);
  const header = ["Hospital", "Training patients", "Validation", "Test", "Examples", "Positive", ...groups.map((each) => `Patients by ${words(each)}`)];
  return card(datasetName(data.name, data), note(data.simulated ? "One source, split for a simulation." : "Each site’s own data."),
    table(header, rows), data.missing_at.length > 0 && note(`Not yet at ${data.missing_at.join(", ")}.`));
}

export default function hospitals({ main }) {
  const content = h("div.stack");
  main.append(h("h1", {}, "Hospitals"), content);
  return async () => {
    const [sites, datasets] = await Promise.all([get("hospitals"), get("datasets")]);
    const offline = sites.items.filter((site) => !site.online);
    fill(content,
      !sites.total && notice("warn", "No hospital is known yet. See that the aggregator is up."),
      offline.length > 0 && notice("warn", "A hospital rejoins by itself. If one stays offline, read its log: ", code(`docker compose logs ${offline[0].name}`)),
      sites.items.flatMap((site) => Object.entries(site.problems).map(([name, reason]) => notice("bad", `${site.name}, ${name}: ${reason}`))),
      card(null, table(["Hospital", "State", "Holds"], sites.items.map((site) =>
        [site.name, status(site.online ? "online" : "offline"), site.datasets.map((each) => each.name).join(", ") || "nothing yet"]))),
      datasets.items.map(dataset),
      !datasets.total && card("No data yet", note("Load a data set with ", code("make load SPEC=FILE"), " or ", code("fedward load FILE"), ".")));
  };
}
