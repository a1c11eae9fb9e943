// Changing labels and models: once for each time that the user means it.

import { h } from "./dom.js";
import { askForToken } from "./login.js";
import { NeedsToken, NoReply, ask } from "./sink.js";
import { isLive } from "./state.js";
import { showToast } from "./toast.js";

const RETRY_MS = 120_000; // so long after a lost reply, the same order is a retry

let unanswered = null;

// `presses.js` guards the buttons of class "writes".
export function writeButton(settings, ...text) {
  return h("button", { ...settings, class: `writes ${settings.class ?? ""}` }, ...text);
}

export function undoButton(zone, action, undone) {
  const onclick = () => command(zone, { do: undone ? "redo" : "undo", action });
  return writeButton({ onclick }, undone ? "Redo" : "Undo");
}

// The sink carries out an id once, however often it comes.
export function command(zone, order, done = () => {}) {
  const meaning = JSON.stringify([zone, order]);
  const isRetry = unanswered?.meaning === meaning && Date.now() - unanswered.at < RETRY_MS;
  const sent = (unanswered = isRetry ? unanswered : { meaning, id: newId(), at: Date.now() });
  return change(`zones/${zone}/command`, { ...order, id: sent.id }, ({ text, action, of }) => {
    if (unanswered === sent) unanswered = null;
    showToast({ text, button: order.do !== "rollback" && undoButton(zone, of ?? action, order.do === "undo") });
    done();
  });
}

export async function change(path, body, done = () => {}) {
  // A stalled sink would carry it out whenever it woke, and take "now" for that moment.
  if (!isLive()) return showToast({ text: "the page is not live, so nothing was sent", failed: true });
  const again = () => change(path, body, done);
  try {
    done(await ask(path, { body }));
  } catch (error) {
    if (error instanceof NeedsToken) askForToken(again);
    else if (error instanceof NoReply) {
      const text = `${error.message}; the change may have been made, and trying again is safe`;
      showToast({ text, failed: true, button: writeButton({ key: "again", onclick: again }, "Try again") });
    } else showToast({ text: error.message, failed: true });
  }
  dispatchEvent(new Event("changed"));
}

// `crypto.randomUUID` is missing on plain HTTP.
const newId = () => [...crypto.getRandomValues(new Uint32Array(3))].map((n) => n.toString(16).padStart(8, "0")).join("");
