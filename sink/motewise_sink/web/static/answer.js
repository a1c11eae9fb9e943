// A zone's answer, and "it is X now".

import { command, writeButton } from "./commands.js";
import { $, h } from "./dom.js";
import { classButtons } from "./labels.js";
import { learningLine } from "./models.js";
import { answerWords, colour, note, swatch } from "./parts.js";
import { HOUR, MINUTE, duration, moment, percent } from "./words.js";

const LABEL_LENGTHS = [MINUTE, 5 * MINUTE, 30 * MINUTE, 2 * HOUR, 8 * HOUR];

export function answerCard(zone, truths) {
  const { name, answer, now, tick_ms } = zone;
  const truth = truths?.[name];
  return h("section", { id: "now", class: "card" },
    h("h2", {}, h("span", { id: "zone-name" }, name),
      answer && note(`as of ${moment(Math.min(answer.t + tick_ms, now), tick_ms < MINUTE)}`)),
    h("div", { id: "verdict", class: "steady" },
      h("p", { id: "answer", "aria-live": "polite" }, answerWords(zone)),
      h("p", { id: "reason" }, answer?.reason ?? "the first tick has not ended yet"),
      truth && h("p", { id: "truth" }, note("In the simulation it is truly "), swatch(zone, truth), truth),
      chances(zone)),
    labelNow(zone),
    h("div", { id: "afterword", class: "steady" },
      zone.label && h("p", { id: "running", class: "row" },
        h("span", {}, swatch(zone, zone.label), `Labelled ${zone.label} until ${moment(zone.label_until)}`),
        writeButton({ key: zone.label, onclick: () => command(name, { do: "now", class: null, running: zone.label }) }, "End it")),
      zone.learning.state !== "current" && learningLine(zone.learning)));
}

// Its rows stand even without an answer, lest the first one push the buttons from under a finger.
function chances(zone) {
  const { p, set } = zone.answer?.best ? zone.answer : { p: {}, set: [] };
  const known = new Map(Object.entries(p));
  return h("div", { id: "chances", role: "group", "aria-label": "The chance of each class" },
    [...new Set([...zone.classes, ...known.keys()])].map((name) =>
      h("div", { key: name, class: set.includes(name) && "in-set" },
        h("span", {}, name),
        h("span", { class: "bar" }, h("i", { "--share": percent(known.get(name) ?? 0), "--colour": colour(zone, name) })),
        h("span", {}, known.has(name) ? `${percent(known.get(name))} likely` : "–"))));
}

function labelNow(zone) {
  const lengths = [...new Set([...LABEL_LENGTHS, zone.label_ms])].sort((a, b) => a - b);
  const label = (name) => command(zone.name, { do: "now", class: name, for_ms: Number($("now-for").value) });
  return h("div", { id: "tell", class: "row", role: "group", "aria-label": "Right now it is" },
    note("Right now it is"),
    classButtons("now-classes", zone, label),
    h("select", { id: "now-for", "aria-label": "For how long", value: zone.label_ms },
      lengths.map((ms) => h("option", { value: ms }, `for ${duration(ms)}`))));
}
