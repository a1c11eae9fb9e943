// Steering the timeline, and choosing a stretch of it to label.

import { showClassButtons } from "./answer.js";
import { $, h, note, show } from "./dom.js";
import { draw } from "./lanes.js";
import { ask, command, toast } from "./sink.js";
import { DAY, HOUR, MINUTE, duration, localInput, stretch } from "./words.js";

const RANGES = [2 * MINUTE, 10 * MINUTE, HOUR, 6 * HOUR, DAY, 7 * DAY, 30 * DAY];
const MIN_TICKS = 20;
const COLUMN_PIXELS = 3;
const DRAG_PIXELS = 6;
const READINGS_AT_ONCE = 16;

let zone, past, view, writeValues;
let range = null; // null: as suits the stored past, up to a day
let end = null; // null: the present
let chosen = null; // [start, end]
let press = null;
let hover = null;
let suggestions = [];
let asked = 0;

export function followZone(latest) {
  if (latest.name !== zone?.name) {
    [past, range, end] = [null, null, null];
    view = { start: latest.now - DAY, end: latest.now };
    choose(null);
    showSuggestions([]);
  }
  zone = latest;
  showClassButtons("past-classes", zone, label);
}

export async function loadTimeline() {
  if (press) return;
  const [turn, { name }] = [++asked, zone];
  const length = range ?? fittingRange();
  // It stands still while a stretch is chosen, so that the stretch stays under the eye.
  const stop = Math.round(end ?? (chosen ? view.end : zone.now));
  const columns = Math.max(60, Math.min(600, Math.round($("marks").clientWidth / COLUMN_PIXELS)));
  const reply = await ask(`zones/${name}/timeline?start=${stop - length}&end=${stop}&columns=${columns}`);
  if (turn !== asked || name !== zone.name || press) return;
  [past, view] = [reply, { start: stop - length, end: stop }];
  if (range === null && fittingRange() !== length) return loadTimeline();
  redraw();
}

export function showSuggestions(latest) {
  suggestions = latest;
  show("suggestions", latest, () => latest.length > 0 && [
    note("Worth labelling"),
    latest.map((one) => h("button", { onclick: () => visit(one) }, stretch(one.start, one.end), note(one.why))),
  ]);
  if (past && !press) redraw();
}

const storedMs = () => (past ? zone.now - (past.first ?? zone.now) : DAY);
const atLeast = (ms) => RANGES.find((one) => one >= Math.max(ms, MIN_TICKS * zone.tick_ms)) ?? RANGES.at(-1);
const ranges = () => RANGES.filter((ms) => atLeast(0) <= ms && ms <= atLeast(Math.max(storedMs(), HOUR)));
const fittingRange = () => atLeast(Math.min(DAY, storedMs() / 2));

function redraw() {
  const length = view.end - view.start;
  show("ranges", [ranges(), length], () =>
    ranges().map((ms) => h("button", { "aria-pressed": ms === length, onclick: () => zoom(ms) }, duration(ms))));
  $("later").disabled = $("present").disabled = end === null;
  writeValues = draw(view, past, zone.classes, shownChannels(), suggestions);
  showMarks();
}

function shownChannels() {
  const sources = [...new Set(past.channels.map((channel) => channel.source))];
  const all = past.complete && past.channels.length <= READINGS_AT_ONCE;
  $("source-shown").hidden = sources.length < 2;
  show("source-shown", [zone.name, sources, all], () => {
    const options = sources.map((name) => new Option(name, name));
    const every = new Option(past.complete ? "All sensors" : "The first sensors", "");
    return all ? [every, options] : [options, every];
  });
  return past.channels.filter(({ source }) => ["", source].includes($("source-shown").value));
}

function showMarks() {
  const share = (ms) => `${(ms / (view.end - view.start)) * 100}%`;
  $("selection").hidden = !chosen;
  $("cursor").hidden = hover === null;
  if (chosen) {
    $("selection").style.setProperty("--at", share(chosen[0] - view.start));
    $("selection").style.setProperty("--share", share(chosen[1] - chosen[0]));
  }
  if (hover !== null) $("cursor").style.setProperty("--at", share(hover - view.start));
  writeValues?.(hover);
}

function steer(length, stop) {
  range = length;
  end = stop !== null && stop < zone.now ? stop : null;
  if (end === null) view = { ...view, end: zone.now };
  loadTimeline().catch((error) => toast(error.message, "failed"));
}

function zoom(length) {
  const middle = chosen ? (chosen[0] + chosen[1]) / 2 : end && (view.start + view.end) / 2;
  steer(length, middle && middle + length / 2);
}

function pan(direction) {
  const length = view.end - view.start;
  steer(length, view.end + (direction * length) / 2);
}

function visit({ start, end: stop }) {
  choose([start, stop]);
  zoom(atLeast(5 * (stop - start)));
}

function choose(span) {
  chosen = span;
  $("chooser").hidden = !span || press !== null;
  if (span) [$("from").value, $("to").value] = span.map(localInput);
  if (past) showMarks();
}

async function label(name) {
  const [start, stop] = chosen.map(Math.round);
  if (Number.isNaN(start + stop)) return toast("give both times in full", "failed");
  if (await command(zone.name, { do: "label", class: name, start, end: stop })) choose(null);
}

function timeAt({ clientX }) {
  const { left, width } = $("marks").getBoundingClientRect();
  return view.start + Math.min(1, Math.max(0, (clientX - left) / width)) * (view.end - view.start);
}

function drag(event) {
  if (!past) return;
  hover = timeAt(event);
  const sideways = press && Math.abs(event.clientX - press.x) > Math.max(DRAG_PIXELS, Math.abs(event.clientY - press.y));
  if (press && (press.dragged ||= sideways)) {
    const [first, last] = [press.at, hover].sort((a, b) => a - b).map((ms) => Math.round(ms / zone.tick_ms));
    choose([first * zone.tick_ms, Math.max(last, first + 1) * zone.tick_ms]);
  }
  showMarks();
}

// A tap chooses the label or suggestion under it, and elsewhere ends the choice.
function release() {
  if (!press) return;
  const { at, dragged } = press;
  const under = [...past.labels, ...suggestions].find((one) => one.start <= at && at < one.end);
  press = null;
  choose(dragged ? chosen : under ? [under.start, under.end] : null);
}

$("chart").addEventListener("pointerdown", (event) => {
  if (!past || event.button !== 0) return;
  press = { x: event.clientX, y: event.clientY, at: timeAt(event), dragged: false };
  $("chart").setPointerCapture(event.pointerId);
});
$("chart").addEventListener("pointermove", drag);
// Otherwise a quick drag starts an unseen fling, and the next tap only stops that.
$("chart").addEventListener("touchmove", (event) => press?.dragged && event.cancelable && event.preventDefault(), { passive: false });
$("chart").addEventListener("pointerup", release);
$("chart").addEventListener("pointercancel", () => {
  press = null;
  choose(chosen);
});
$("chart").addEventListener("pointerleave", () => {
  hover = null;
  if (past) showMarks();
});
["from", "to"].forEach((id, side) =>
  $(id).addEventListener("input", () => {
    chosen[side] = new Date($(id).value).getTime();
    showMarks();
  }));
addEventListener("keydown", ({ key }) => key === "Escape" && choose(null));
$("earlier").addEventListener("click", () => pan(-1));
$("later").addEventListener("click", () => pan(1));
$("present").addEventListener("click", () => steer(range, null));
$("source-shown").addEventListener("change", redraw);
$("cancel").addEventListener("click", () => choose(null));
$("unlabel").addEventListener("click", () => label(null));
$("undo").addEventListener("click", () => command(zone.name, { do: "undo" }));
$("by-hand").addEventListener("click", () => {
  choose([view.end - (view.end - view.start) / 4, view.end].map((ms) => Math.floor(ms / 1000) * 1000));
  $("from").focus();
});
