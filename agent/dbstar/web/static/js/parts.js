// Small pieces that several pages use.

import { forThePage } from "./advice.js";
import { h, replace } from "./dom.js";
import { icon } from "./icons.js";

const STATUSES = {
  verified: ["Verified", "shield"],
  unverified: ["Unverified", "warning"],
  needs_input: ["Needs your input", "question"],
  unanswerable: ["Can't answer", "minus"],
  running: ["Running", "clock"],
  cancelled: ["Cancelled", "minus"],
  failed: ["Failed", "close"],
  unfinished: ["Unfinished", "clock"],
};

export function statusLabel(status) {
  return (STATUSES[status] ?? [status])[0];
}

export function badge(status) {
  return h("span", { class: "badge", "data-status": status }, icon(STATUSES[status]?.[1] ?? "info"), statusLabel(status));
}

export function card(title, ...children) {
  return h("section", { class: "card" }, h("h2", null, title), children);
}

export function pageHead(title, lead, ...actions) {
  return h("header", { class: "page-head" }, h("div", null, h("h1", null, title), lead && h("p", null, lead)), actions);
}

export function emptyState(iconName, title, text, ...actions) {
  return h("div", { class: "card empty" }, icon(iconName), h("h2", null, title), h("p", null, text), actions);
}

export function problem(message) {
  return h("p", { class: "problem", role: "alert" }, icon("warning"), h("span", null, forThePage(message)));
}

export function waiting(text) {
  return h("p", { class: "waiting", role: "status" }, h("span", { class: "spinner" }), text);
}

// A place that shows `text` until `content` resolves, and the error if it doesn't.
export function later(text, content) {
  const place = h("div", null, waiting(text));
  content.then(
    (children) => replace(place, children),
    (error) => replace(place, problem(error.message)),
  );
  return place;
}

let toastTimer;

export function toast(message) {
  const element = replace(document.getElementById("toast"), message);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => replace(element), 6000);
}

// A button that ignores further clicks until its action ends, and reports the action's failure.
export function button(label, action, { iconName, kind = "" } = {}) {
  const element = h("button", { type: "button", class: `button ${kind}` }, iconName && icon(iconName), label);
  element.addEventListener("click", () => whileBusy(element, action).catch((error) => toast(forThePage(error.message))));
  return element;
}

// Unlike `disabled`, this keeps the keyboard's focus where it is.
export async function whileBusy(element, action) {
  if (element.hasAttribute("aria-busy")) return;
  element.setAttribute("aria-busy", "true");
  try {
    await action();
  } finally {
    element.removeAttribute("aria-busy");
  }
}

export function codeBlock(text, label) {
  const code = h("pre", { tabindex: 0, role: "group", "aria-label": label }, text);
  const copy = async () => {
    // Browsers offer the clipboard only on loopback and HTTPS.
    if (!navigator.clipboard) return getSelection().selectAllChildren(code);
    await navigator.clipboard.writeText(text);
    toast("Copied.");
  };
  return h("div", { class: "code" }, code, button("Copy", copy, { iconName: "copy", kind: "small" }));
}

export function disclosure(summary, ...children) {
  return h("details", null, h("summary", null, summary), children);
}
