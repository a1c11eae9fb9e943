// Which time the timeline shows. The address keeps its `range`, and its `end` unless that is now.

import { addressed, readdress } from "./address.js";
import { $ } from "./dom.js";
import { ask } from "./sink.js";
import { state, update } from "./state.js";
import { DAY, HOUR, MINUTE } from "./words.js";

const RANGES = [2 * MINUTE, 10 * MINUTE, HOUR, 6 * HOUR, DAY, 7 * DAY, 30 * DAY, 90 * DAY];
const MIN_TICKS = 20;
const COLUMN_PIXELS = 3;

const atLeast = (ms) => RANGES.find((one) => one >= Math.max(ms, MIN_TICKS * state.zone.tick_ms)) ?? RANGES.at(-1);
const storedMs = (past) => (past ? state.zone.now - (past.first ?? state.zone.now) : DAY);
const fittingRange = (past) => atLeast(Math.min(DAY, storedMs(past) / 2));
const askedRange = () => RANGES.find((ms) => ms === Number(addressed("range")));

export function askedEnd() {
  const end = Number(addressed("end"));
  return Number.isInteger(end) && 0 < end && end < state.zone.now ? end : null;
}

export function ranges(past) {
  const longest = atLeast(Math.max(storedMs(past), HOUR, past.to - past.from));
  return RANGES.filter((ms) => atLeast(0) <= ms && ms <= longest);
}

// The sink's reply, with the `from` and `to` that it is drawn between.
export async function readTimeline(past = state.parts.timeline) {
  const { name, now } = state.zone;
  const range = askedRange() ?? fittingRange(past);
  const to = Math.max(range, askedEnd() ?? now);
  const columns = Math.max(60, Math.min(600, Math.round(($("marks") ?? document.body).clientWidth / COLUMN_PIXELS)));
  const reply = await ask(`zones/${name}/timeline?start=${to - range}&end=${to}&columns=${columns}`);
  if (!past && state.zone && !askedRange() && fittingRange(reply) !== range) return readTimeline(reply);
  return { ...reply, from: to - range, to };
}

export function steer(range, end) {
  readdress({ range, end: end !== null && end < state.zone.now ? Math.max(range, Math.round(end)) : null });
  dispatchEvent(new Event("steered"));
  update({ pointed: null });
}

export function zoom(range) {
  const { chosen, parts: { timeline } } = state;
  const middle = (chosen && (chosen.start + chosen.end) / 2) || (askedEnd() && (timeline.from + timeline.to) / 2);
  steer(range, middle && middle + range / 2);
}

export function pan(direction) {
  const { from, to } = state.parts.timeline;
  const range = askedRange() ?? to - from;
  steer(range, (askedEnd() ?? to) + (direction * range) / 2);
}

// Shows a stretch in the middle, with `room` times its length around it; or its end, if it is too long.
export function reveal({ start, end }, room) {
  const range = atLeast(room * (end - start));
  steer(range, Math.max(end, (start + end + range) / 2));
}
