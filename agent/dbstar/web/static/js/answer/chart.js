// The server draws the chart. Shown as an image, it can run no script whatever its labels hold.

import { address } from "../api.js";
import { h, replace } from "../dom.js";
import { waiting } from "../parts.js";
import { isDark } from "../theme.js";

// Widths are rounded, so that dragging a window doesn't ask for a chart at every pixel.
const WIDTH_STEP = 40;

export function chart(runId, signal, onFailure) {
  const frame = h("div", { class: "chart" }, waiting("Drawing"));
  const alt = "A chart of the result. The table has the same figures.";
  const image = h("img", { alt, onload: () => replace(frame, image), onerror: onFailure });

  function load() {
    if (!frame.clientWidth) return;
    const width = Math.min(Math.max(Math.floor(frame.clientWidth / WIDTH_STEP) * WIDTH_STEP, 240), 1200);
    const source = address(`/api/runs/${runId}/chart.svg`, { dark: isDark(), width });
    if (image.getAttribute("src") !== source) image.src = source;
  }

  const observer = new ResizeObserver(load);
  observer.observe(frame);
  signal.addEventListener("abort", () => observer.disconnect());
  addEventListener("themechange", load, { signal });
  return frame;
}
