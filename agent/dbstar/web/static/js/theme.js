// Light or dark: the system's choice until the reader makes their own.

const KEY = "dbstar-theme";
const system = matchMedia("(prefers-color-scheme: dark)");
const root = document.documentElement;

export function isDark() {
  return root.dataset.theme ? root.dataset.theme === "dark" : system.matches;
}

export function startTheme(button) {
  const announce = () => dispatchEvent(new Event("themechange"));
  if (localStorage.getItem(KEY)) root.dataset.theme = localStorage.getItem(KEY);
  system.addEventListener("change", announce);
  button.addEventListener("click", () => {
    root.dataset.theme = isDark() ? "light" : "dark";
    localStorage.setItem(KEY, root.dataset.theme);
    announce();
  });
}
