import { svg } from "./dom.js";

const RING = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18";
const PATHS = {
  arrow: "M5 12h14M13 6l6 6-6 6",
  check: "M5 12.5l4.5 4.5L19 7.5",
  clock: `${RING}M12 7v5l3 2`,
  close: "M6 6l12 12M18 6L6 18",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  flag: "M5 21V4h13l-3 4.5 3 4.5H5",
  info: `${RING}M12 11v5M12 8v.1`,
  lock: "M5 11h14v10H5zM8 11V7a4 4 0 0 1 8 0v4",
  minus: `${RING}M8 12h8`,
  question: `${RING}M9.5 9.5a2.5 2.5 0 1 1 3.5 2.3c-.7.4-1 1-1 1.7M12 16.5v.1`,
  redo: "M20 5v5h-5M19.5 10A8 8 0 1 0 20 14",
  report: "M6 3h8l5 5v13H6zM14 3v5h5M10 13h5M10 17h5",
  save: "M6 4h12v17l-6-4.5L6 21z",
  shield: "M12 3l8 3v6c0 4.5-3.3 7.8-8 9-4.7-1.2-8-4.5-8-9V6zM8.5 12l2.5 2.5 4.5-5",
  step: "M9 6l6 6-6 6",
  table: "M4 5h16v14H4zM4 10h16M10 10v9",
  theme: "M20 14.5A8.5 8.5 0 0 1 9.5 4 8.5 8.5 0 1 0 20 14.5",
  warning: "M12 4l9.5 16h-19zM12 10v4.5M12 17.3v.1",
};

export function icon(name) {
  return svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
}
