import { ApiError, address, send } from "../api.js";
import { h } from "../dom.js";
import { field, form } from "../forms.js";
import { redraw } from "../navigation.js";
import { emptyState } from "../parts.js";

export function lockedPage() {
  const input = h("input", { name: "link", type: "password", required: true, autocomplete: "off", "data-first": true });
  return emptyState(
    "lock",
    "This server needs its token",
    "Open the link that dbstar printed when it started, or ask for it from whoever runs this server.",
    form({ class: "sign-in" }, signIn, field("Link or token", input), h("button", { class: "button primary" }, "Open")),
  );
}

async function signIn({ link }) {
  try {
    await send(address("/api/about", { token: link.trim().split("token=").at(-1) }));
  } catch (error) {
    throw error.status === 401 ? new ApiError(401, "That isn't this server's token.") : error;
  }
  redraw();
}
