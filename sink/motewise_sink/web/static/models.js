// What a zone has learned: its hints, its models and the tree's rules.

import { command, writeButton } from "./commands.js";
import { h } from "./dom.js";
import { failure, list, note, pill } from "./parts.js";
import { duration, facts, moment, percent, sentence, stretches } from "./words.js";

export function learningLine({ state, text, until }) {
  const tone = { failed: "bad", one_class: "warn" }[state] ?? "";
  return h("p", { key: "learning", class: `learning note ${tone}` },
    sentence(text), until && ` It starts at ${moment(until)}.`);
}

export function modelsCard(zone, { models, rules }) {
  return h("section", { id: "learning", class: "card" },
    h("h2", {}, "Models"),
    learningLine(zone.learning),
    failure("models"),
    models?.models.length > 0 && list("models", models.models.map((model) => modelEntry(zone, model))),
    zone.hints.length > 0 && [h("h2", {}, "Hints", note("and how reliable they are")), list("hints", zone.hints.map(hintEntry))],
    rules?.rules.length > 0 &&
      h("details", {}, h("summary", {}, "The Hoeffding tree's rules"), list("rules", rules.rules.map((rule) => h("li", {}, rule)))));
}

function modelEntry(zone, model) {
  const { version, made, active, hit_rate, set_size, labelled_ms } = model;
  const onclick = () => command(zone.name, { do: "rollback", version });
  return h("li", { key: version },
    h("span", {}, `Model ${version}, trained ${moment(made)}`,
      note(facts(
        hit_rate != null && `${percent(hit_rate)} right on held-out labels, where the commonest class has ${percent(model.commonest_hit_rate)}`,
        set_size != null && `${set_size.toFixed(2)} classes in an answer`,
        labelled_ms ? `learned ${duration(labelled_ms)} in ${stretches(model.stretches)}` : model.note))),
    version === zone.model_version ? pill("in use", "good")
    : active ? pill("not loaded", "warn")
    : writeButton({ onclick }, "Use this one"));
}

function hintEntry({ when, means, given, reliability, stretches: seen }) {
  return h("li", {},
    h("span", {}, `${when} means ${means.join(" or ")}`,
      note(seen ? `learned from ${stretches(seen)}; stated as ${percent(given)}` : "as stated")),
    pill(percent(reliability), reliability < 0.5 ? "warn" : "good"));
}
