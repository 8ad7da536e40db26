// Draws the page that the address names.

import { get } from "./api.js";
import { h, replace } from "./dom.js";
import { icon } from "./icons.js";
import { followLink, redraw, setTitle } from "./navigation.js";
import { dataPage, tablePage } from "./pages/data.js";
import { glossaryPage } from "./pages/glossary.js";
import { historyPage } from "./pages/history.js";
import { homePage } from "./pages/home.js";
import { lockedPage } from "./pages/locked.js";
import { reportsPage } from "./pages/reports.js";
import { runPage } from "./pages/run.js";
import { savedPage } from "./pages/saved.js";
import { button, emptyState, waiting } from "./parts.js";
import { startTheme } from "./theme.js";

// By section, its listing and its page for one item.
const PAGES = {
  "": [homePage],
  runs: [historyPage, runPage],
  data: [dataPage, tablePage],
  history: [historyPage],
  saved: [savedPage],
  reports: [reportsPage],
  glossary: [glossaryPage],
};
const PATIENCE_MS = 250;

const main = document.getElementById("main");
let current = new AbortController();
let about;
let drawnPath;

async function draw() {
  current.abort();
  const { signal } = (current = new AbortController());
  const [, section, ...rest] = location.pathname.split("/");
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.pathname === `/${section === "runs" ? "" : section}` ? "page" : null;
  }
  const slow = setTimeout(() => signal.aborted || replace(main, waiting("Loading")), PATIENCE_MS);
  const content = await build(section, rest.join("/"), signal).catch(failure);
  clearTimeout(slow);
  if (signal.aborted) return;
  replace(main, content);
  if (drawnPath !== location.pathname) scrollTo(0, history.state?.scroll ?? 0);
  if (drawnPath) main.focus({ preventScroll: true });
  main.querySelector("[data-first]")?.focus();
  drawnPath = location.pathname;
}

async function build(section, item, signal) {
  setTitle("");
  about ??= await get("/about", {}, signal);
  replace(document.getElementById("source"), icon("table"), h("span", null, about.source));
  const [listing, itemPage] = PAGES[section];
  return ((item && itemPage) || listing)({ item: decodeURIComponent(item), about, signal });
}

function failure(error) {
  if (error.status === 401) return lockedPage();
  if (error.status === 404) return emptyState("question", "Not found", error.message);
  return emptyState("warning", "This page can't be shown", error.message, button("Try again", redraw));
}

const themeButton = replace(document.getElementById("theme"), icon("theme"));
startTheme(themeButton);
document.querySelector(".skip").addEventListener("click", (event) => {
  event.preventDefault();
  main.focus();
});
document.addEventListener("click", followLink);
history.scrollRestoration = "manual";
addEventListener("popstate", draw);
draw();
