// Each source's health, the worst first, and the demo's switches.

import { change } from "./commands.js";
import { h } from "./dom.js";
import { alertLine, note, pill } from "./parts.js";
import { isLive, state, update } from "./state.js";
import { count, duration, facts, moment, percent, reading } from "./words.js";

const TONES = { online: "good", asleep: "good", waiting: "warn", unreachable: "warn", silent: "bad", offline: "bad" };
const SHOWN = 6; // and every one that is not well
const BACKLOG_FRAMES = 10;

export function sensorsCard(zone, site) {
  const rows = zone.sources.map((source) => judged(source, zone)).sort((a, b) => b.severity - a.severity);
  const brief = rows.filter((row, i) => i < SHOWN || row.severity > 0);
  const own = switches(site, zone.name);
  return h("section", { id: "sensors", class: "card" },
    h("h2", {}, "Sensors", note(own.length ? "Switch some off, and watch the answer" : `${rows.filter((row) => !row.severity).length} of ${rows.length} well`)),
    h("div", { id: "switches", class: "row" }, own),
    h("div", { id: "sources", key: state.allSources, class: "steady" },
      zone.troubles.filter(({ source }) => !source).map(alertLine),
      rows.length === 0 && note("The site file gives this zone no nodes or devices."),
      (state.allSources ? rows : brief).map((row) => sourceRow(row, zone.now))),
    brief.length < rows.length &&
      h("button", { "aria-expanded": state.allSources, onclick: () => update({ allSources: !state.allSources }) },
        state.allSources ? "Show fewer" : `Show all ${rows.length}`));
}

// A switch that is named after a source of another zone shows there instead.
function switches(site, open) {
  const elsewhere = site.zones.filter((zone) => zone.name !== open).flatMap((zone) => zone.sources);
  return Object.entries(site.switches ?? {}).filter(([name]) => !elsewhere.includes(name)).map(([name, alive]) => {
    const onclick = () => change({ path: "switches", body: { name, alive: !alive }, what: `the switch of ${name}` });
    return h("button", { key: name, class: "switch", role: "switch", "aria-checked": alive, onclick }, name);
  });
}

function judged(source, { answer, troubles }) {
  const own = troubles.filter((trouble) => trouble.source === source.name);
  const tone = TONES[source.state];
  const severity = tone === "bad" ? 2 : Number(own.length > 0 || tone === "warn");
  const awaited = source.last_seen ? "awaited" : "not heard yet";
  const badge =
    tone !== "good" ? pill(source.state === "waiting" ? awaited : source.state, tone)
    : answer?.lying.includes(source.name) ? pill("ignored as lying", "bad")
    : answer?.dissenting.includes(source.name) ? pill("dissenting", "warn")
    : pill(source.state, tone);
  return { source, troubles: own, severity, badge, isHeard: tone === "good" };
}

function sourceRow({ source, troubles, badge, isHeard }, now) {
  const { name, kind, health, update: firmware } = source;
  const isUpdating = firmware && !troubles.some((trouble) => trouble.kind === "update");
  return h("div", { key: name, class: "source" },
    h("h3", {}, name, " ", note(facts(kind !== "node" && kind, lastHeard(source, isHeard, now), isHeard && condition(source)))),
    badge,
    troubles.map(alertLine),
    isHeard && h("p", { key: "readings", class: "note readings" }, readings(source)),
    isUpdating && h("p", { key: "update", class: "note" }, firmware.text),
    health?.crash && h("p", { key: "crash", class: "note warn" }, `Last crash: ${health.crash}`));
}

function lastHeard({ last_seen, on_change }, isHeard, now) {
  if (!last_seen) return null;
  if (!isHeard || !isLive()) return `last heard ${moment(last_seen)}`;
  return on_change ? `steady for ${duration(now - last_seen)}` : `${duration(now - last_seen)} ago`;
}

function condition({ health, waiting, model_current, quality }) {
  return facts(
    health?.rssi && `${health.rssi} dBm`,
    health?.heap && `${Math.round(health.heap / 1024)} kB free`,
    waiting >= BACKLOG_FRAMES && `${count(waiting, "frame")} waiting`,
    health?.dropped && `${count(health.dropped, "frame")} given up`,
    quality?.noisy >= 0.05 && `${percent(quality.noisy)} outliers`,
    model_current === false && "awaits its model");
}

function readings({ readings, why, units }) {
  const of = (all, name) => (Object.hasOwn(all, name) ? all[name] : null);
  return Object.entries(readings).map(([name, value]) =>
    value === null
      ? h("span", { class: "bad" }, `${name}: ${of(why, name) ?? "gap"}`)
      : h("span", {}, `${name} `, h("b", {}, reading(value, of(units, name)))));
}
