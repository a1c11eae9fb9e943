// The buttons that give a class, and the record of labels, imports and renames.

import { undoButton, writeButton } from "./commands.js";
import { $, h } from "./dom.js";
import { colour, failure, list, note, swatch } from "./parts.js";
import { reveal } from "./viewport.js";
import { count, duration, facts, moment, percent, span, stretch, stretches } from "./words.js";

export function classButtons(id, zone, choose) {
  const onsubmit = (event) => {
    event.preventDefault();
    const typed = event.target.elements[0].value;
    event.target.reset();
    choose(typed);
  };
  const field = { class: "new-class", placeholder: "a new class", "aria-label": "A new class", maxlength: 64, required: true };
  return h("span", { id, class: "row" },
    zone.classes.map((name) =>
      writeButton({ key: name, class: "class", "--colour": colour(zone, name), onclick: () => choose(name) }, name)),
    zone.takes_new_classes && h("form", { class: "row", onsubmit }, h("input", field), writeButton({}, "Label")));
}

export function labelsCard(zone, { labels, imports }) {
  return h("section", { id: "record", class: "card" },
    h("h2", {}, "Latest labels"),
    failure("labels"),
    list("label-log", labels?.labels.map((entry) => labelEntry(zone, entry)), "None yet."),
    imports?.imports.length > 0 && [h("h2", {}, "Imported history"), list("imports", imports.imports.map(importEntry))],
    zone.renames.length > 0 && [h("h2", {}, "Renames"), list("renames", zone.renames.map(renameEntry))]);
}

function labelEntry(zone, entry) {
  const { action, kind, name, names, origin, undone } = entry;
  const title = { label: names.join(", "), clear: "Labels taken off", end: "A label ended" }[kind];
  return h("li", { key: action },
    h("span", { class: undone && "undone" },
      name && swatch(zone, name), title, note(facts(extent(entry), origin === "web" ? "page" : origin, undone && "undone"))),
    h("span", { class: "row" }, showButton(entry.start, entry.stands_until ?? entry.end), undoButton(zone.name, action, undone)));
}

function showButton(start, end) {
  const onclick = () => {
    reveal({ start, end }, 1);
    $("past").scrollIntoView();
  };
  return h("button", { key: "show", class: "quiet", onclick }, "Show");
}

// As it stands now, which an ending or a later label may have made less than was given.
function extent({ kind, start, end, stretches: many, given_ms, standing_ms, stands_until, made, undone }) {
  if (kind === "end") return moment(start);
  const given = many > 1 ? `${duration(given_ms)} in ${stretches(many)}, ${span(start, end)}` : stretch(start, end);
  if (kind === "clear" || given_ms - standing_ms < 1000) return given;
  if (standing_ms === 0) return `${given}, all replaced since`;
  const isCutShort = !undone && made < end && many === 1 && Math.abs(stands_until - start - standing_ms) < 1000;
  return isCutShort ? `${stretch(start, stands_until)}, ended early` : `${given}, of which ${duration(standing_ms)} ${undone ? "would stand" : "stands"}`;
}

function importEntry({ name, made, start, end, readings, hit_rate }) {
  return h("li", {}, h("span", {}, name, note(facts(
    span(start, end), readings && count(readings, "reading"),
    hit_rate != null && `${percent(hit_rate)} right on its held-back time`, `imported ${moment(made)}`))),
    showButton(start, end));
}

function renameEntry({ kind, old, new: present, at }) {
  return h("li", {}, h("span", {}, `The ${kind} ${old} is now ${present}`, at && note(moment(at))));
}
