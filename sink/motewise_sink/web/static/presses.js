// Keeps a press to what the user saw under it.

import { update } from "./state.js";

const DOUBLE_MS = 500;
const DOUBLE_PIXELS = 24;
const HOLD_MS = 1000;

let last = null;
let isSecond = false;
let hold = null;

// Nothing is drawn between a press and its click, lest another button slide under it.
export const isHeld = () => hold !== null;

function release() {
  clearTimeout(hold);
  hold = null;
  update();
}

function notePress(event) {
  const isNear = event.target === last?.target || Math.hypot(event.clientX - last?.clientX, event.clientY - last?.clientY) < DOUBLE_PIXELS;
  isSecond = event.repeat || (isNear && event.timeStamp - last.timeStamp < DOUBLE_MS);
  last = event;
}

addEventListener("pointerdown", (event) => {
  notePress(event);
  clearTimeout(hold);
  hold = event.target.closest("a, button") && setTimeout(release, HOLD_MS);
}, true);
addEventListener("keydown", (event) => (event.key === "Enter" || event.key === " " ? notePress(event) : (last = null)), true);
addEventListener("pointercancel", release, true);

// The second half of a double click changes nothing, whatever has come to lie under it.
addEventListener("click", (event) => {
  if (isSecond && event.target.closest(".writes, #chooser button")) {
    event.preventDefault();
    event.stopPropagation();
  }
  isSecond = false;
  release();
}, true);
