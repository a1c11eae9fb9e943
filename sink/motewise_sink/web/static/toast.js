// Tells what came of a change.

import { $, h } from "./dom.js";
import { state, update } from "./state.js";
import { sentence } from "./words.js";

const SHOWN_MS = 10_000;

// Unless it `stays`, it goes once the user is no longer at it. A finger leaves both hover and focus behind.
export function showToast(toast) {
  const expire = () => {
    if (state.toast !== toast) return;
    const isHovered = matchMedia("(hover: hover)").matches && $("toast")?.matches(":hover");
    if (isHovered || $("toast")?.querySelector(":focus-visible")) setTimeout(expire, SHOWN_MS);
    else update({ toast: null });
  };
  if (!toast.stays) setTimeout(expire, SHOWN_MS);
  update({ toast });
}

export function toastView(toast) {
  return h("div", { id: "news", role: "status" }, toast &&
    h("div", { id: "toast", class: toast.failed && "failed" },
      h("span", {}, toast.zone && toast.zone !== state.zone?.name && h("b", {}, `${toast.zone}: `), sentence(toast.text)),
      toast.button,
      h("button", { key: "close", "aria-label": "Close", onclick: () => update({ toast: null }) }, "×")));
}
