import { h, replace } from "./dom.js";
import { problem, whileBusy } from "./parts.js";

export function field(label, control, hint) {
  return h("div", { class: "field" }, h("label", null, h("span", null, label), control), hint && h("small", null, hint));
}

export function tick(label, name) {
  return h("label", { class: "tick" }, h("input", { type: "checkbox", name, value: "true" }), label);
}

// A form that keeps what was typed, and says why, when `submit` fails.
export function form(attributes, submit, ...children) {
  const failure = h("div");
  const element = h("form", attributes, children, failure);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    replace(failure);
    whileBusy(element, () => submit(Object.fromEntries(new FormData(element)))).catch((error) =>
      replace(failure, problem(error.message)),
    );
  });
  return element;
}

export function openDialog({ title, lead, fields, confirm, submit }) {
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() });
  const finish = async (values) => {
    await submit(values);
    dialog.close();
  };
  const buttons = h(
    "div",
    { class: "buttons" },
    h("button", { type: "button", class: "button", onclick: () => dialog.close() }, "Cancel"),
    h("button", { class: "button primary" }, confirm),
  );
  dialog.append(form(null, finish, h("h2", null, title), h("p", { class: "muted" }, lead), fields, buttons));
  document.getElementById("main").append(dialog);
  dialog.showModal();
}
