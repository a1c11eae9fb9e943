// Keeps a press to what the user saw under it.

import { h } from "./dom.js";
import { GUARDED, shiftedUnder } from "./shifts.js";
import { update } from "./state.js";

const DOUBLE_MS = 500;
const DOUBLE_PIXELS = 24;
const HOLD_MS = 1000;
const SEEING_MS = 500; // to notice a change, and stop a hand that is on its way
const TOLD_MS = 4000;

let last = null;
let isSecond = false;
let [meant, pressed] = [null, null]; // the controls under the first and the latest of a run of presses
let hold = null;
let unseenUntil = 0;

// Nothing is drawn between a press and its click, lest another button slide under it.
export const isHeld = () => hold !== null;

// The second half of a double press, on something that the first half has brought there.
export const isStray = () => isSecond && pressed !== meant;

function release() {
  clearTimeout(hold);
  hold = null;
  update();
}

function notePress(event) {
  // The focus may have moved on between two keys.
  const isNear = event.key ? last?.key
    : event.target === last?.target || Math.hypot(event.clientX - last?.clientX, event.clientY - last?.clientY) < DOUBLE_PIXELS;
  isSecond = event.repeat || (isNear && event.timeStamp - last.timeStamp < DOUBLE_MS);
  pressed = event.target.closest("a, button, input, #chart");
  if (!isSecond) meant = pressed;
  last = event;
}

addEventListener("pointerdown", (event) => {
  notePress(event);
  clearTimeout(hold);
  hold = event.target.closest("a, button") && setTimeout(release, HOLD_MS);
}, true);
addEventListener("keydown", (event) => (event.key === "Enter" || event.key === " " ? notePress(event) : (last = null)), true);
addEventListener("pointercancel", release, true);

// Neither the second half of a double click, nor a press on what has only just come there, changes anything.
addEventListener("click", (event) => {
  const isDouble = isStray() || (isSecond && event.target.closest(".writes"));
  const isUnseen = !isDouble && event.target.closest(GUARDED) && shiftedUnder(event, (last ?? event).timeStamp - SEEING_MS);
  if (isDouble || isUnseen) {
    event.preventDefault();
    event.stopPropagation();
  }
  if (!isDouble) unseenUntil = isUnseen ? performance.now() + TOLD_MS : 0;
  isSecond = false;
  release();
}, true);

// Apart from the toast, whose Undo may be the very button to press again.
export function unseenLine() {
  return performance.now() < unseenUntil &&
    h("p", { id: "unseen", role: "alert" }, "The page changed just as you pressed, so nothing was done. Look, and press again.");
}
