// The report card: whether to trust the zone, and then the figures behind that.

import { h } from "./dom.js";
import { failure, note } from "./parts.js";
import { count, percent, span, stretches } from "./words.js";

const TONES = { good: "good", fair: "warn", poor: "bad", unknown: "" };
const CARDS = {
  afterwards: ["Labelled afterwards", "Each answer was given before its label existed."],
  live: ["Labelled as it happened", "An easier test: the start of each stretch had been learned."],
  imported: ["Imported history", "It was held back from a trial model, which learned the time before it."],
};

export function reportCard({ model_version }, report) {
  return h("section", { id: "report", class: "card" },
    h("h2", {}, "Report card", note(model_version === null ? "No model is in use" : `Model ${model_version} is in use`)),
    failure("report"),
    report && [
      h("p", { id: "grade", class: TONES[report.verdict.grade] }, h("span", {}, report.verdict.text)),
      Object.keys(CARDS).map((kind) => report[kind] && card(kind, report[kind], report.target)),
    ]);
}

function card(kind, scored, target) {
  const [title, meaning] = CARDS[kind];
  const flips = (value) => (value === null ? "–" : Math.round(value).toLocaleString());
  return h("div", { key: kind, class: "scored" },
    h("h3", {}, title),
    h("p", { class: "note" },
      `${span(scored.start, scored.end)}: ${count(scored.ticks, "tick")} of ${stretches(scored.stretches)}. ${meaning}`),
    h("div", { class: "figures" },
      figure(percent(scored.scores[0].hit_rate), "likeliest class right"),
      figure(percent(scored.set_hit_rate), `truth in the answer; target ${percent(target)}`),
      figure(scored.set_size.toFixed(2), "classes in an answer")),
    h("details", {},
      h("summary", {}, "Beside simple rules, and calibration"),
      table(["Rule", "Hit rate", "Flips a day"],
        scored.scores.map((score) => [score.name, percent(score.hit_rate), flips(score.flips_a_day)])),
      table(["When it claimed", "It was right", "Ticks"],
        scored.calibration.map((band) => [percent(band.claimed), percent(band.hit_rate), band.ticks]))));
}

const figure = (value, meaning) => h("div", {}, h("b", {}, value), note(meaning));

function table(heads, rows) {
  const row = (tag, cells) => h("tr", {}, cells.map((cell) => h(tag, {}, cell)));
  return h("table", {}, row("th", heads), rows.map((cells) => row("td", cells)));
}
