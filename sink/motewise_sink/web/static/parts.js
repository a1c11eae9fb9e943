// Small pieces that several views use.

import { h } from "./dom.js";
import { isLive, state } from "./state.js";
import { moment, sentence } from "./words.js";

const COLOURS = 8;
const SHADES = [100, 55, 78, 35]; // per cent of the colour, for each further eight classes
const NAMED_CLASSES = 4;

export const note = (...text) => h("span", { class: "note" }, ...text);
export const pill = (text, tone = "") => h("span", { class: `pill ${tone}` }, text);
export const swatch = (zone, name) => h("i", { class: "key", "--colour": colour(zone, name) });

export function colour({ colours }, name) {
  if (!Object.hasOwn(colours, name)) return "var(--unknown)";
  const shade = SHADES[Math.floor(colours[name] / COLOURS) % SHADES.length];
  return `color-mix(in srgb, var(--class${colours[name] % COLOURS}) ${shade}%, var(--furthest))`;
}

// In the zone's own order, so that the words of an answer do not swap places.
export const inOrder = ({ classes }, names) => names.toSorted((a, b) => classes.indexOf(a) - classes.indexOf(b));

export function answerWords(zone) {
  const { answer } = zone;
  if (!answer?.best) return h("span", { class: "answer" }, answer ? "Not known" : "No answer yet");
  const others = zone.classes.filter((name) => !answer.set.includes(name));
  const isMost = answer.set.length > Math.max(NAMED_CLASSES, 2 * others.length);
  return h("span", { class: "answer" }, isMost
    ? `any class${others.length ? " but " : ""}${others.join(" or ")}`
    : inOrder(zone, answer.set).map((name, i) => [i > 0 && " or ", h("b", { "--colour": colour(zone, name) }, name)]));
}

export function alertLine({ text, since }) {
  return h("p", { class: "alert" }, text, " ", note(`(since ${moment(since)})`));
}

export function failure(part) {
  const text = isLive() && state.failures[part];
  return text && h("p", { key: "failure", class: "alert" }, sentence(`this could not be refreshed: ${text}`));
}

export function list(id, entries, otherwise) {
  return h("ul", { id, class: "list" }, entries?.length === 0 ? h("li", {}, note(otherwise)) : entries);
}
