// Small drawings: distributions, joins and trends.

import { h, svg } from "./dom.js";
import { count } from "./words.js";

export function histogram(counts) {
  const [width, height] = [220, 34];
  const [most, step] = [Math.max(...counts, 1), width / counts.length];
  const bar = (rows, at) => {
    // A slice with any rows at all stays visible.
    const length = rows && Math.max((rows / most) * height, 1.5);
    return svg("rect", { x: at * step, y: height - length, width: step - 1.5, height: length }, svg("title", null, count(rows, "row")));
  };
  return svg("svg", { class: "histogram", width, height, role: "img", "aria-label": "Rows from the least value to the greatest" }, counts.map(bar));
}

export function valueBars(values) {
  const most = Math.max(...values.map(([, rows]) => rows));
  const line = ([value, rows]) => {
    const bar = h("span", { class: "bar one-line", title: value }, value || "(blank)");
    bar.style.setProperty("--share", `${(100 * rows) / most}%`);
    return h("li", null, bar, h("small", null, rows.toLocaleString("en")));
  };
  return h("ul", { class: "bars" }, values.map(line));
}

export function joinDiagram({ width, height, boxes, lines }, chosen) {
  const box = ({ table, x, y, width, height, labels }) =>
    svg(
      "g",
      { class: table === chosen && "chosen" },
      svg("rect", { x, y, width, height, rx: 6 }),
      labels.map(([text, baseline]) => svg("text", { x: x + 10, y: baseline }, text)),
    );
  const drawing = svg(
    "svg",
    { width, height, role: "img", "aria-label": "A diagram of the joins listed below" },
    lines.map(({ path, source }) => svg("path", { d: path, class: source })),
    boxes.map(box),
  );
  return h("div", { class: "diagram", tabindex: 0 }, drawing);
}

// One step across for each run, oldest first. The line breaks at a run with no verified figure.
export function trendLine(points) {
  const heights = points.map((point) => point.height).filter((height) => height !== null);
  if (heights.length < 2) return null;
  const [width, height, margin] = [280, 64, 6];
  const [least, most] = [Math.min(...heights), Math.max(...heights)];
  const place = (point, at) => [
    margin + (at * (width - 2 * margin)) / (points.length - 1),
    height - margin - (most > least ? (point.height - least) / (most - least) : 0.5) * (height - 2 * margin),
  ];
  const segment = (point, at) => (point.height === null ? "" : `${at && points[at - 1].height !== null ? "L" : "M"}${place(point, at)}`);
  const dot = (point, at) => {
    const [cx, cy] = place(point, at);
    return point.height !== null && svg("circle", { cx, cy, r: 3 }, svg("title", null, `${point.as_of}: ${point.run.text}`));
  };
  const label = `The leading figure over ${count(points.length, "run")}`;
  return svg("svg", { viewBox: `0 0 ${width} ${height}`, width, role: "img", "aria-label": label }, svg("path", { d: points.map(segment).join("") }), points.map(dot));
}
