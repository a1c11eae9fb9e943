// Draws a window of the past. A lane's SVG is WIDTH by HEIGHT, and is stretched to fit.

import { $, h } from "./dom.js";
import { colour, inOrder } from "./parts.js";
import { DAY, HOUR, MINUTE, briefDate, clock, estimate, offset, reading } from "./words.js";

const WIDTH = 1000;
const HEIGHT = 100;
const MARGIN = 14;
const LEAST_LABEL = 3; // about a pixel on a phone, or a short label would vanish from a long view
const AXIS_PIXELS = 90;
const AXIS_STEPS = [
  ...[10, 30].map((n) => n * 1000),
  ...[1, 2, 5, 15, 30].map((n) => n * MINUTE),
  ...[1, 2, 3, 6, 12].map((n) => n * HOUR),
  ...[1, 2, 3, 7, 14, 28].map((n) => n * DAY),
];

const traces = new WeakMap(); // by channel; they are slow to draw, and never change

// Beside each lane stands its value at the `pointed` time, or else its latest.
export function lanes(zone, past, channels, suggestions, pointed) {
  const x = (ms) => Math.min(WIDTH, Math.max(0, ((ms - past.from) / (past.to - past.from)) * WIDTH));
  const columnX = (column) => x(past.start + column * past.step);
  const at = Math.min(pointed ?? Infinity, past.to - 1);
  const column = Math.min(Math.floor((at - past.start) / past.step), pointed === null ? latestColumn(past) : Infinity);
  const first = Math.ceil(((past.first ?? Infinity) - past.start) / past.step);
  const set = past.answers[column];
  const drawn = (channel) => {
    if (!traces.has(channel)) traces.set(channel, picture(trace(channel, columnX, first)));
    return traces.get(channel);
  };
  return [
    h("div", { id: "lanes" },
      lane("Answer", set && (inOrder(zone, set).join(" or ") || "not known"), picture(answerBlocks(zone, past.answers, columnX))),
      lane("Label", past.labels.find((label) => label.start <= at && at < label.end)?.name, picture([
        suggestions.map((one) => x(one.start) < x(one.end) && block(x(one.start), x(one.end), { class: "suggested", y: 6, height: HEIGHT - 12 })),
        past.labels.map((one) => block(...widened(x(one.start), x(one.end)), { "--colour": colour(zone, one.name) })),
      ]))),
    h("div", { id: "readings" }, channels.map((one) => lane(`${one.source} ${one.name}`, valueText(one, column), drawn(one)))),
  ];
}

// The last column may be of a tick that has no answer yet.
const latestColumn = ({ answers }) => answers.length - (answers.at(-1) || !answers.at(-2) ? 1 : 2);

function lane(name, value, drawing) {
  return h("div", { key: name, class: "lane" },
    h("div", {}, h("span", { title: name }, name), h("output", { "aria-live": "off" }, value)),
    drawing);
}

const picture = (shapes) => h("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", "aria-hidden": true }, shapes);

function block(left, right, settings) {
  return h("rect", { x: left, width: right - left, height: HEIGHT, ...settings });
}

function widened(left, right) {
  const from = Math.min(left, WIDTH - LEAST_LABEL);
  return [from, Math.max(right, from + LEAST_LABEL)];
}

// Equal neighbours joined: [first, stop, value].
function runs(values, same = (a, b) => a === b) {
  const found = [];
  values.forEach((value, i) => {
    if (i > 0 && same(value, values[i - 1])) found.at(-1)[1] = i + 1;
    else found.push([i, i + 1, value]);
  });
  return found;
}

// A set of several classes is a stack of their colours; an answer with no evidence is grey.
function answerBlocks(zone, answers, columnX) {
  const sets = answers.map((set) => set && inOrder(zone, set));
  return runs(sets, (a, b) => a?.join("|") === b?.join("|")).map(([first, stop, set]) =>
    set && (set.length ? set : [null]).map((name, i, { length }) =>
      block(columnX(first), columnX(stop), {
        y: (i * HEIGHT) / length, height: HEIGHT / length, "--colour": colour(zone, name),
      })));
}

// A channel with text has a level for each of its readings, in the order of the alphabet.
function levels(values) {
  if (!values.some((value) => typeof value === "string")) return values;
  const order = [...new Set(values)].sort();
  return values.map((value) => (value === null ? null : order.indexOf(value)));
}

function trace({ values: readings, repairs }, columnX, firstStored) {
  const values = levels(readings);
  const [measured, filled, outliers] = [[...values], values.map(() => null), values.map(() => null)];
  for (const [column, kind, value] of repairs) {
    if (kind === "outlier") [outliers[column], measured[column]] = [values[column], null];
    if (measured[column] === null) filled[column] = value;
  }
  const known = [...measured, ...filled].filter((value) => value !== null);
  const [low, high] = [Math.min(...known), Math.max(...known)];
  const share = (value) => (high > low ? Math.min(1, Math.max(0, (value - low) / (high - low))) : 0.5);
  const point = (value, i) => `${columnX(i + 0.5).toFixed(1)} ${(HEIGHT - MARGIN - share(value) * (HEIGHT - 2 * MARGIN)).toFixed(1)}`;
  const path = (kind, series, joined) => {
    const step = (value, i) => (joined && i > 0 && series[i - 1] !== null ? `L${point(value, i)}` : `M${point(value, i)}h0`);
    const d = series.map((value, i) => (value === null ? "" : step(value, i))).join("");
    return d && h("path", { class: kind, d });
  };
  const gaps = runs(values.map((value, i) => value === null && i >= firstStored));
  return [
    gaps.map(([first, stop, isGap]) => isGap && block(columnX(first), columnX(stop), { class: "gap" })),
    path("measured", measured, true),
    path("filled", filled, true),
    path("outlier", outliers, false),
  ];
}

function valueText({ values, repairs, unit }, column) {
  const repair = repairs.find(([at]) => at === column);
  const value = values[column];
  if (value === null) return repair?.[2] == null ? "gap" : estimate(repair[2], unit);
  return value !== undefined && reading(value, unit);
}

export function axis({ from, to }) {
  const least = ((to - from) * AXIS_PIXELS) / ($("axis") ?? document.body).clientWidth;
  const step = AXIS_STEPS.find((ms) => ms >= least) ?? AXIS_STEPS.at(-1);
  const times = []; // round by the local clock, before and after it changes
  for (const shift of new Set([offset(from), offset(to)])) {
    for (let at = Math.ceil((from - shift) / step) * step + shift; at < to - 0.7 * least; at += step) {
      if (offset(at) === shift && at - (times.at(-1) ?? -Infinity) > 0.7 * least) times.push(at);
    }
  }
  const text = (at) => ((at - offset(at)) % DAY === 0 ? briefDate(at) : clock(at, step < MINUTE));
  return h("div", { id: "axis" }, times.map((at) => h("span", { "--at": `${((at - from) / (to - from)) * 100}%` }, text(at))));
}
