// Choosing a stretch on the timeline with a mouse, a finger or the keyboard.

import { choose, typeTimes } from "./chooser.js";
import { $ } from "./dom.js";
import { isStray } from "./presses.js";
import { state, update } from "./state.js";

const DRAG_PIXELS = 6;
const KEY_STEPS = 60; // across the timeline

// The chart's listeners.
export function pointing(past, suggested) {
  const within = (ms) => Math.min(past.to, Math.max(past.from, ms));

  function timeAt({ clientX }) {
    const { left, width } = $("marks").getBoundingClientRect();
    return within(past.from + ((clientX - left) / width) * (past.to - past.from));
  }

  // All of a label, even what is out of view or still to come.
  function chooseAt(at, byKeyboard) {
    const under = [...past.labels, ...suggested].find((one) => one.start <= at && at < one.end);
    if (under) choose({ start: under.start, end: under.end }, byKeyboard);
    else if (byKeyboard) typeTimes(past, at);
    else choose(null);
  }

  function onpointerdown(event) {
    if (event.button !== 0 || !event.isPrimary || isStray()) return;
    event.currentTarget.setPointerCapture(event.pointerId);
    const at = timeAt(event);
    update({ pointed: at, press: { x: event.clientX, y: event.clientY, at, dragged: false } });
  }

  function onpointermove(event) {
    const [{ press, zone }, pointed] = [state, timeAt(event)];
    const sideways = press && Math.abs(event.clientX - press.x) > Math.max(DRAG_PIXELS, Math.abs(event.clientY - press.y));
    if (press && (press.dragged ||= sideways && pointed !== press.at)) {
      const [first, last] = [press.at, pointed].sort((a, b) => a - b).map((ms) => Math.round(ms / zone.tick_ms));
      const end = Math.max(last, first + 1) * zone.tick_ms;
      choose({ start: Math.min(first * zone.tick_ms, zone.now - 1000), end: Math.min(end, zone.now) });
    }
    update({ pointed });
  }

  function onpointerup() {
    const { press } = state;
    const isOnNames = press?.x < $("marks").getBoundingClientRect().left;
    if (press && !press.dragged && !isOnNames) chooseAt(press.at);
    update({ press: null });
  }

  function onkeydown(event) {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step) update({ pointed: within((state.pointed ?? past.to) + (step * (past.to - past.from)) / KEY_STEPS) });
    else if (event.key === "Enter" && state.pointed !== null) chooseAt(state.pointed, true);
    else return;
    event.preventDefault();
  }

  const stopPointing = () => update({ pointed: null });
  return {
    onpointerdown, onpointermove, onpointerup, onkeydown,
    onpointercancel: () => update({ press: null, pointed: null }),
    onpointerleave: ({ pointerType }) => pointerType === "touch" || stopPointing(),
    onblur: () => state.chosen || stopPointing(), // from the chooser, the focus comes back
    // Otherwise a quick drag starts an unseen fling, and the next tap only stops that.
    ontouchmove: (event) => state.press?.dragged && event.cancelable && event.preventDefault(),
    // Otherwise the browser follows a tap with a click, on the button that the tap has brought up.
    ontouchend: (event) => event.cancelable && event.preventDefault(),
  };
}
