// The token: from a link, or asked for when the sink wants it.

import { addressed, readdress } from "./address.js";
import { $, h } from "./dom.js";
import { NeedsToken, offerToken } from "./sink.js";
import { state, update } from "./state.js";
import { sentence } from "./words.js";

let linked = null; // a link's token that the sink has not judged yet

export async function takeLinkToken() {
  if (addressed("token") !== null) {
    linked = addressed("token");
    readdress({ token: null });
  }
  if (linked === null) return;
  await offerToken(linked).catch((error) => {
    if (!(error instanceof NeedsToken)) throw error;
  });
  linked = null;
}

// `resume` makes the change that was refused.
export async function askForToken(zone, resume) {
  await update({ login: { zone, resume }, toast: null });
  $("token")?.focus();
}

export function loginForm({ zone, resume, trouble }) {
  const say = (text) => update({ login: state.login && { ...state.login, trouble: text } });
  async function onsubmit(event) {
    event.preventDefault();
    try {
      await offerToken($("token").value);
    } catch (error) {
      return say(error instanceof NeedsToken ? "that is not the token" : `${error.message}, so the token is not checked`);
    }
    update({ login: null });
    dispatchEvent(new Event("changed"));
    resume?.();
  }
  return h("form", { id: "login", class: "card", onsubmit },
    h("h2", {}, resume ? `A change${zone ? ` in ${zone}` : ""} needs the sink's token` : "This sink needs its token"),
    h("p", { class: "note" }, "It is in the file that ", h("code", {}, "web.token_file"), " names in the site file, usually ",
      h("code", {}, "secrets/web.token"), ". This browser will keep it."),
    h("div", { class: "row" },
      h("input", { id: "token", type: "password", "aria-label": "Token", placeholder: "Token", autofocus: true, autocomplete: "off", required: true, oninput: () => say(null) }),
      h("button", { class: "strong" }, resume ? "Go on" : "Open"),
      resume && h("button", { type: "button", onclick: () => update({ login: null }) }, "Cancel")),
    h("p", { id: "login-trouble", class: "bad", role: "alert" }, trouble && sentence(trouble)));
}
