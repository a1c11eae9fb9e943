// Remembers what lay where before and after each recent drawing.

export const GUARDED = ".writes, .switch, .tile, #chooser button, #suggestions button";
const COVERS = "#toast, #unseen, #dock .card";
const KEPT_MS = 5000; // a busy browser may handle a press long after it was made

let shifts = [];

// In the document's order, in which the later lies on top.
const layout = () => [...document.querySelectorAll(`${GUARDED}, ${COVERS}`)]
  .map((element) => ({ element, text: element.textContent, box: element.getBoundingClientRect() }));

// Both layouts are taken at once, so that the user's own scrolling is no shift.
export function notingShifts(draw) {
  const before = layout();
  draw();
  const at = performance.now();
  shifts = [...shifts.filter((shift) => at - shift.at < KEPT_MS), { at, before, after: layout() }];
}

// A click from the keyboard goes with its button wherever that moves, so only new words on it count.
export function shiftedUnder({ detail, target, clientX: x, clientY: y }, since) {
  const isUnder = ({ box }) => box.left <= x && x <= box.right && box.top <= y && y <= box.bottom;
  const isTile = target.closest(".tile"); // it opens its zone whatever it says; the harm is in opening another
  return shifts.filter(({ at }) => at > since).some(({ before, after }) => {
    if (detail === 0) return !isTile && before.some(({ element, text }) => element === target && text !== target.textContent);
    const [was, is] = [before.findLast(isUnder), after.findLast(isUnder)];
    if (isTile) return was && was.element !== is?.element;
    return was?.element !== is?.element || was?.text !== is?.text;
  });
}
