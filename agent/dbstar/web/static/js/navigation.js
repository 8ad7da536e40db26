// Moves between pages without a load. `main.js` draws whatever the address then names.

// Kept with the present entry of the browser's history, to be found again on coming back to it.
export function remember(state, path) {
  history.replaceState({ ...history.state, ...state }, "", path);
}

export function go(path) {
  remember({ scroll: scrollY });
  history.pushState(null, "", path);
  redraw();
}

export function redraw() {
  dispatchEvent(new PopStateEvent("popstate"));
}

export function setTitle(title) {
  document.title = title ? `${title} · dbstar` : "dbstar";
}

export function followLink(event) {
  const link = event.target.closest("a[href]");
  const isPlainClick = !(event.button || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey);
  const path = link?.getAttribute("href");
  if (!isPlainClick || !path?.startsWith("/") || link.hasAttribute("target")) return;
  event.preventDefault();
  go(path);
}
