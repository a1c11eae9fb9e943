// The timeline's card: its controls, its lanes, and the marks on them.

import { addressed, readdress } from "./address.js";
import { choose, typeTimes } from "./chooser.js";
import { h } from "./dom.js";
import { axis, lanes } from "./lanes.js";
import { failure, note, swatch } from "./parts.js";
import { pointing } from "./pointing.js";
import { state, update } from "./state.js";
import { askedEnd, pan, ranges, reveal, steer, zoom } from "./viewport.js";
import { DAY, HOUR, clock, date, duration, span, stretch } from "./words.js";

const READINGS_AT_ONCE = 16;

export function timelineCard(zone, { timeline: past, suggestions }) {
  const suggested = suggestions?.suggestions ?? [];
  return h("section", { id: "past", class: "card" },
    h("h2", {}, "Timeline", note("Drag across it to label a stretch, or tap a label")),
    failure("timeline"),
    past && [steering(past), chart(zone, past, suggested), legend(zone, past, suggested)],
    suggested.length > 0 && h("div", { id: "suggestions", class: "row" }, note("Worth labelling"), suggested.map(suggestion)));
}

function steering(past) {
  const [range, isPresent] = [past.to - past.from, askedEnd() === null];
  return h("div", { id: "steering", class: "row" },
    h("span", { id: "ranges", class: "joined" },
      ranges(past).map((ms) => h("button", { key: ms, "aria-pressed": ms === range, onclick: () => zoom(ms) }, duration(ms)))),
    h("span", { class: "joined" },
      h("button", { id: "earlier", "aria-label": "Earlier", onclick: () => pan(-1) }, "‹"),
      h("button", { id: "later", "aria-label": "Later", "aria-disabled": isPresent, onclick: () => pan(1) }, "›"),
      h("button", { id: "present", "aria-disabled": isPresent, onclick: () => steer(range, null) }, "Now")),
    h("button", { id: "by-hand", onclick: () => typeTimes(past) }, "Type times"));
}

function suggestion({ start, end, why }) {
  const onclick = ({ detail }) => {
    choose({ start, end }, detail === 0);
    reveal({ start, end }, 5);
  };
  return h("button", { key: start, onclick }, stretch(start, end), note(why));
}

function chart(zone, past, suggested) {
  const { chosen } = state;
  const pointed = state.pointed >= past.from ? state.pointed : null; // the view moves on from where a finger left it
  const place = (ms) => `${Math.min(101, Math.max(-1, ((ms - past.from) / (past.to - past.from)) * 100))}%`;
  const [source, label] = [shownSource(past), "Timeline. The arrow keys move along it, and Enter chooses a label"];
  return h("div", { id: "chart", tabindex: 0, role: "group", "aria-label": label, ...pointing(past, suggested) },
    h("div", { id: "scale" },
      h("p", { id: "window" }, span(past.from, past.to)),
      axis(past),
      h("div", { id: "track" }, h("output", { id: "pointed", "--at": pointed && place(pointed) }, pointedText(past, pointed)))),
    h("div", { id: "plot" },
      lanes(zone, past, past.channels.filter((channel) => ["", channel.source].includes(source)), suggested, pointed),
      h("div", { id: "marks" },
        chosen?.start < chosen?.end && h("div", { id: "selection", "--at": place(chosen.start), "--to": place(chosen.end) }),
        pointed !== null && h("div", { id: "cursor", "--at": place(pointed) }))));
}

function pointedText({ from, to }, pointed) {
  const { chosen, press } = state;
  const time = (ms) => (to - from >= DAY ? `${date(ms)}, ` : "") + clock(ms, to - from < HOUR);
  if (press?.dragged && chosen) return `${time(chosen.start)} to ${time(chosen.end)}, ${duration(chosen.end - chosen.start)}`;
  return pointed !== null && time(pointed);
}

const sources = (past) => [...new Set(past.channels.map((channel) => channel.source))];

// "" is all of them.
function shownSource(past) {
  const [names, asked] = [sources(past), addressed("source")];
  if (asked === "" || names.includes(asked)) return asked;
  return past.complete && past.channels.length <= READINGS_AT_ONCE ? "" : names[0];
}

function legend(zone, past, suggested) {
  const key = (kind, text) => h("span", {}, h("i", { class: `key ${kind}` }), text);
  const onchange = ({ target }) => {
    readdress({ source: target.value });
    update();
  };
  return h("div", { id: "key", class: "row note" },
    zone.classes.map((name) => h("span", {}, swatch(zone, name), name)),
    key("unknown", "not known"), key("gap", "gap"), key("filled", "filled in"), key("outlier", "outlier"),
    suggested.length > 0 && key("suggested", "worth labelling"),
    sources(past).length > 1 &&
      h("select", { id: "source-shown", "aria-label": "Readings of", value: shownSource(past), onchange },
        ["", ...sources(past)].map((name) =>
          h("option", { key: name, value: name }, name || (past.complete ? "All sensors" : "The first sensors")))));
}
