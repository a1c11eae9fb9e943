// Changing labels and models: once for each time that the user means it.

import { h } from "./dom.js";
import { askForToken } from "./login.js";
import { NeedsToken, NoReply, ask } from "./sink.js";
import { isLive } from "./state.js";
import { showToast } from "./toast.js";
import { stretch } from "./words.js";

// For so long the same order again is the same change: after a lost reply, and after one that came.
const RETRY_MS = 120_000;
const REPEAT_MS = 5000;

let latest = null;
let queue = Promise.resolve();
let lostReplies = 0;

// `presses.js` guards the buttons of class "writes".
export function writeButton(settings, ...text) {
  return h("button", { ...settings, class: `writes ${settings.class ?? ""}` }, ...text);
}

export function undoButton(zone, action, undone) {
  const onclick = () => command(zone, { do: undone ? "redo" : "undo", action });
  return writeButton({ onclick }, undone ? "Redo" : "Undo");
}

// The sink carries out an id once, however often it comes.
export function command(zone, order, then = () => {}) {
  const meaning = JSON.stringify([zone, order]);
  const isSame = latest?.meaning === meaning && Date.now() < latest.until;
  const sameMs = Math.min(RETRY_MS, order.for_ms ?? Infinity); // once its label has run out, a press means another
  const sent = (latest = isSame ? latest : { meaning, id: newId(), until: Date.now() + sameMs });
  function done({ text, action, of }) {
    sent.until = Date.now() + REPEAT_MS;
    showToast({ zone, text, button: order.do !== "rollback" && undoButton(zone, of ?? action, order.do === "undo") });
    then();
  }
  const expires = order.do === "now" ? Date.now() + RETRY_MS : Infinity;
  return change({ path: `zones/${zone}/command`, body: { ...order, id: sent.id }, zone, what: inWords(order), expires, done });
}

function inWords({ do: verb, class: name, start, end }) {
  if (verb === "now") return name === null ? "the label's ending" : `the label “right now it is ${name}”`;
  if (verb === "label") return `${name === null ? "the clearing" : `the label ${name}`} from ${stretch(start, end)}`;
  return `the ${verb}`;
}

const fail = ({ zone }, text, button) => showToast({ zone, text, button, failed: true, stays: true });
const offerRetry = (request, text) => fail(request, text, writeButton({ onclick: () => change(request, true) }, "Try again"));
const doubt = (request, cause) => offerRetry(request, `${cause}; ${request.what} may have been made, and trying again will not double it`);

// One at a time, as a sink that wakes to two requests may take a correction before its mistake.
export function change(request, isRetry = false) {
  const { what, expires = Infinity } = request;
  if (Date.now() > expires) return fail(request, `${what} is too long ago to send; press again if it still holds`);
  // A stalled sink would carry it out whenever it woke, and take "now" for that moment.
  if (!isLive()) return isRetry ? doubt(request, "the page was not live") : fail(request, "the page was not live, so nothing was sent");
  const lostBefore = lostReplies;
  queue = queue.then(() => lostReplies === lostBefore ? send(request, isRetry)
    : offerRetry(request, `the sink did not answer the change before, which may have been made; ${what} was not sent`));
}

async function send(request, isRetry) {
  const { path, body, zone, done } = request;
  // Otherwise the Undo of the change before would pass for this one's.
  if (zone) showToast({ zone, text: "sending…", button: h("button", { "aria-disabled": true }, "Undo"), stays: true });
  try {
    const reply = await ask(path, { body });
    done?.(reply);
  } catch (error) {
    if (error instanceof NeedsToken) askForToken(zone, () => change(request, isRetry));
    else if (error instanceof NoReply) {
      lostReplies += 1;
      doubt(request, error.message);
    } else fail(request, error.message);
  }
  dispatchEvent(new Event("changed"));
}

// `crypto.randomUUID` is missing on plain HTTP.
const newId = () => [...crypto.getRandomValues(new Uint32Array(3))].map((n) => n.toString(16).padStart(8, "0")).join("");
