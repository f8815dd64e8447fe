// Line charts. Plotly is large, so no page waits for it unless it draws.

import { h } from "./dom.js";

const DASHES = ["solid", "dash", "dot", "dashdot", "longdash"];
let loading;

export function loadCharts() {
  loading ??= new Promise((onload, onerror) =>
    document.head.append(h("script", { src: "/static/plotly/plotly.min.js", onload, onerror })));
  return loading;
}

export const chart = (label) => h("div.chart", { role: "img", "aria-label": label });

// Plotly reads a few HTML tags in names.
const asText = (name) => name.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

/** `lines` are {name, x, y}. Of more than ten, hovering names each, and there is no legend. */
export async function draw(element, lines, { x = "Round", y = "", unit = false } = {}) {
  await loadCharts();
  if (!element.isConnected) return;
  const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
  const palette = colour("series").split(",").map((each) => each.trim());
  const many = lines.length > 10;
  const axis = { gridcolor: colour("line"), zeroline: false, automargin: true, fixedrange: true, range: unit ? [-0.02, 1.02] : undefined };
  const longest = Math.max(0, ...lines.map((line) => line.x.length));
  const traces = lines.map((line, k) => ({
    x: [...line.x], y: [...line.y], name: asText(line.name),
    mode: longest > 15 || unit ? "lines" : "lines+markers",
    marker: { size: 5, symbol: k },
    line: { color: palette[k % palette.length], dash: many ? "solid" : DASHES[k % DASHES.length], width: many ? 1 : 2 },
  }));
  const layout = {
    margin: { t: 8, r: 8, b: 36, l: 44 },
    paper_bgcolor: "transparent", plot_bgcolor: "transparent",
    font: { color: colour("muted"), family: "system-ui, sans-serif" },
    hoverlabel: { bgcolor: colour("card"), font: { color: colour("ink") } },
    hovermode: many ? "closest" : "x unified",
    showlegend: lines.length > 1 && !many,
    legend: { orientation: "h", y: 1, yanchor: "bottom" },
    xaxis: { ...axis, title: { text: x }, dtick: !unit && longest <= 10 ? 1 : undefined },
    yaxis: { ...axis, title: y ? { text: y } : undefined, hoverformat: ".3f" },
  };
  await Plotly.react(element, traces, layout, { displayModeBar: false, responsive: true });
}

export function discardCharts(root) {
  root.querySelectorAll(".js-plotly-plot").forEach((element) => Plotly.purge(element));
}
