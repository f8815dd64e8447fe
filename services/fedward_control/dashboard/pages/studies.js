import { download, get, post, request } from "../api.js";
import { PAGE_SIZE, card, code, fill, h, link, note, notice, pager, status, table, when } from "../dom.js";

const studyName = (study) => (study.name ? `Study ${study.id}: ${study.name}` : `Study ${study.id}`);

export function studies({ main, query }) {
  const list = h("div");
  main.append(h("h1", {}, "Studies"), list);
  return async () => {
    const page = await get(`studies?limit=${PAGE_SIZE}&offset=${Number(query.get("from"))}`);
    const rows = page.items.map((study) => [link(`studies/${study.id}`, studyName(study)), study.dataset, status(study.status),
      { numeric: `${study.ended_runs} / ${study.planned_runs}` }, when(study.created_at)]);
    fill(list, page.total
      ? card(null, table(["Study", "Data set", "Status", "Runs", "Started"], rows), pager("studies", page))
      : card("No studies yet", note("A study tells whether training together helps each hospital and each group of patients. ",
        link("start", "Start one"), ", or use ", code("fedward study FILE"), ".")));
  };
}

export function study({ main, id, choices, act }) {
  const [title, about, state] = [h("h1.grow"), h("p.muted"), h("div.stack")];
  const button = (text, action) => h("button", { hidden: true, onclick: act(action) }, text);
  const cancel = button("Cancel study", () => post(`studies/${id}/cancel`));
  const resume = button("Resume", () => post(`studies/${id}/resume`));
  const save = button("Download the report with its tables", () => download(`studies/${id}/report.zip`));
  const report = h("iframe", { title: "The report", sandbox: "", hidden: true });
  main.append(h("div", {}, h("div.row", {}, title, cancel, resume, save), about), state, report);

  let shown;
  return async () => {
    const study = await get(`studies/${id}/progress`);
    const stopped = ["failed", "cancelled"].includes(study.status);
    title.textContent = studyName(study);
    fill(about, status(study.status), ` · ${study.ended_runs} of ${study.planned_runs} runs · ${study.dataset}`);
    cancel.hidden = !choices.can_write || study.status !== "running";
    resume.hidden = !choices.can_write || !stopped;
    save.hidden = report.hidden = study.status !== "completed";
    fill(state, study.reason && notice(study.status === "failed" ? "bad" : "warn", study.reason, stopped && ". Resuming repeats no finished run."),
      study.status === "running" && card(null, h("progress", { max: study.planned_runs, value: study.ended_runs }),
        note("The report appears here when the last run has ended. ", study.current_run && link(`runs/${study.current_run}`, "Watch the current run"))));
    if (!report.hidden && shown !== study.updated_at) {
      report.srcdoc = await (await request(`studies/${id}/report`)).text();
      shown = study.updated_at;
    }
  };
}
