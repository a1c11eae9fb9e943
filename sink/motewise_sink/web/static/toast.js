// Tells what came of a change.

import { $, h } from "./dom.js";
import { state, update } from "./state.js";
import { sentence } from "./words.js";

const SHOWN_MS = 10_000;

// A failure stays until it is closed, and news for as long as the user is at it.
export function showToast(toast) {
  const expire = () => {
    if (state.toast !== toast) return;
    if ($("toast")?.matches(":focus-within, :hover:not(:active)")) setTimeout(expire, SHOWN_MS);
    else update({ toast: null });
  };
  if (!toast.failed) setTimeout(expire, SHOWN_MS);
  update({ toast });
}

export function toastView(toast) {
  return h("div", { id: "news", role: "status" }, toast &&
    h("div", { id: "toast", class: toast.failed && "failed" },
      h("span", {}, sentence(toast.text)),
      toast.button,
      h("button", { key: "close", "aria-label": "Close", onclick: () => update({ toast: null }) }, "×")));
}
