// Giving the chosen stretch a class.

import { command, writeButton } from "./commands.js";
import { $, h } from "./dom.js";
import { classButtons } from "./labels.js";
import { note } from "./parts.js";
import { ask } from "./sink.js";
import { state, update } from "./state.js";
import { showToast } from "./toast.js";
import { reveal } from "./viewport.js";
import { DAY, HOUR, MINUTE, dateAndClock, duration, localInput, span } from "./words.js";

const FIELDS = { start: ["from", "From"], end: ["to", "to"] };
const GAP_PIXELS = 8;
const LEAST_SHARE = 1 / 20; // of the view, for a typed stretch to be seen well

// `chosen` has `start` and `end`. For typed times it has the fields' `text`, and while the user is asked
// to confirm it has the `question`. A `step` of a minute spares typing the seconds.
export async function choose(chosen, byKeyboard = false) {
  await update({ chosen, toast: chosen && !state.toast?.stays ? null : state.toast });
  if (byKeyboard) $("from")?.focus({ preventScroll: true });
}

export function typeTimes({ from, to }, until = to) {
  const step = to - from < HOUR ? 1000 : MINUTE;
  const [start, end] = [until - (to - from) / 4, until].map((ms) => Math.floor(ms / step) * step);
  choose({ start, end, step, text: {} }, true);
}

// The chooser rises over the foot of the screen, where the stretch may just have been chosen.
export function uncoverLanes() {
  if (!$("chooser") || !$("lanes")) return;
  const [lanes, chart, header, cover] =
    [$("lanes"), $("chart"), document.querySelector("header"), $("chooser")].map((element) => element.getBoundingClientRect());
  scrollBy(0, Math.max(0, Math.min(lanes.bottom + GAP_PIXELS - cover.top, chart.top - header.bottom)));
}

export function chooser(zone, chosen) {
  const trouble = troubleWith(chosen, zone.now);
  const disabled = trouble !== null;
  return h("div", { id: "chooser", class: "card", role: "group", "aria-label": "Label a stretch" },
    h("div", { class: "row" }, Object.keys(FIELDS).map((side) => timeField(chosen, side, zone.now))),
    h("p", { id: "chosen", class: trouble ? "bad" : chosen.question ? "warn" : "note", role: "status" },
      trouble ?? chosen.question?.text ?? summary(chosen)),
    chosen.question
      ? h("div", { key: "question", class: "row" },
          writeButton({ id: "confirm", class: "strong", onclick: () => send(zone, chosen, chosen.question.name) },
            chosen.question.name === null ? "Yes, take them off" : `Yes, label it ${chosen.question.name}`),
          h("button", { id: "back", onclick: () => choose({ ...chosen, question: null }, true) }, "No"))
      : h("div", { class: "row" },
          h("fieldset", { class: "row", disabled },
            note("It was"), classButtons("past-classes", zone, (name) => label(zone, chosen, name))),
          h("span", { class: "row" },
            writeButton({ id: "unlabel", disabled, onclick: () => label(zone, chosen, null) }, "No label"),
            h("button", { id: "cancel", onclick: () => choose(null) }, "Cancel"))));
}

function summary({ start, end }) {
  const under = (state.parts.timeline?.labels ?? []).filter((label) => label.start < end && start < label.end);
  const isWhole = under.some((label) => label.start <= start && end <= label.end);
  const names = [...new Set(under.map((label) => label.name))].join(", ");
  return `${duration(end - start)}${names && `, ${isWhole ? "" : "partly "}labelled ${names}`}: ${span(start, end)}`;
}

function timeField(chosen, side, now) {
  const [id, title] = FIELDS[side];
  const oninput = ({ target: { value } }) => {
    const typed = { ...chosen, [side]: new Date(value).getTime(), text: { ...chosen.text, [side]: value }, question: null };
    const { from, to } = state.parts.timeline ?? {};
    const isSeen = from <= typed.start && typed.end <= to && typed.end - typed.start >= LEAST_SHARE * (to - from);
    if (!troubleWith(typed, now) && !isSeen) reveal(typed, 1.5);
    update({ chosen: typed });
  };
  const value = chosen.text?.[side] ?? localInput(chosen[side]);
  const step = (chosen.step ?? 1000) / 1000;
  return h("label", {}, title, " ", h("input", { id, type: "datetime-local", step, max: "9999-12-31T23:59", value, oninput }));
}

function troubleWith(chosen, now) {
  const { start, end, text = {} } = chosen;
  const typed = Object.keys(text);
  if (Number.isNaN(start + end)) return "Give both times in full.";
  if (Math.min(start, end) < 0) return `Check the year: it reads ${new Date(Math.min(start, end)).getFullYear()}.`;
  const future = Object.keys(FIELDS).find((side) => side in text && chosen[side] > now);
  if (future) return `The ${future}, ${dateAndClock(chosen[future])}, has not come yet; the sink's clock reads ${dateAndClock(now)}.`;
  if (typed.some((side) => !localInput(chosen[side]).startsWith(text[side]))) return "The clocks skipped that time.";
  return end > start ? null : "The end must come after the start.";
}

// A slip of one digit can cover months, or miss by a year and leave the view there. So the user first
// sees what such a stretch would do.
async function label(zone, chosen, name) {
  const { start, end, text: isTyped } = chosen;
  const isLong = end - start > DAY;
  const isBeforeHistory = end <= state.parts.timeline?.first;
  if (!isLong && !isTyped && !isBeforeHistory) return send(zone, chosen, name);
  const there = await ask(`zones/${zone.name}/stretch?start=${start}&end=${end}`)
    .catch((error) => showToast({ text: `${error.message}; nothing was changed`, failed: true, stays: true }));
  if (!there || state.chosen !== chosen) return;
  const replaced = Object.entries(there.labelled_ms).filter(([other]) => other !== name).map(([other, ms]) => `${duration(ms)} of ${other}`);
  const isUnread = end - start - there.unread_ms < 1000;
  if (!isLong && !(isUnread && name) && replaced.length === 0) return send(zone, chosen, name);
  const text = [
    `${span(start, end)} covers ${duration(end - start)}${replaced.length ? `, and takes off ${replaced.join(", ")}` : ""}.`,
    isUnread ? "No readings are stored for it." : unreadPart(there.unread_ms, end - start),
    "Go on?",
  ].filter(Boolean).join(" ");
  await update({ chosen: { ...chosen, question: { name, text } } });
  $("back")?.focus();
}

// The smaller part is named, as the larger may round to the whole.
function unreadPart(unreadMs, wholeMs) {
  const part = unreadMs > wholeMs / 2 ? `all but ${duration(wholeMs - unreadMs)}` : duration(unreadMs);
  return unreadMs >= 1000 && `Readings are missing for ${part} of it.`;
}

// By the time of the reply, the user may have chosen another stretch.
function send(zone, chosen, name) {
  const { start, end } = chosen;
  command(zone.name, { do: "label", class: name, start, end }, () => state.chosen === chosen && choose(null));
}
