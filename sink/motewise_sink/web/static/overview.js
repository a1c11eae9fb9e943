// Every zone at a glance, those in trouble first.

import { FEW_ZONES, zoneLink } from "./address.js";
import { h } from "./dom.js";
import { answerWords, note, pill } from "./parts.js";
import { count } from "./words.js";

const NAMED_TROUBLES = 2;
const NEEDS = { no_labels: "no labels yet", one_class: "needs a second class", training: "training" };

export function overview({ zones, connected }, open) {
  if (zones.length === 0) return h("p", { class: "note" }, "The site file has no zones yet.");
  if (open && zones.length === 1) return null;
  const troubled = zones.filter((zone) => zone.trouble_count > 0);
  const nav = (settings, ...children) => h("nav", { id: "zones", "aria-label": "Zones", ...settings }, children);
  if (open && zones.length <= FEW_ZONES) {
    return nav({ key: "few", class: "tiles steady" }, zones.map((zone) => tile(zone, zone.name === open, 0)));
  }
  if (open) {
    const others = troubled.filter((zone) => zone.name !== open).length;
    return nav({ key: "back" },
      h("a", { href: "#", class: "back" }, `‹ All ${zones.length} zones`, others > 0 && pill(`trouble in ${count(others, "other zone")}`, "bad")));
  }
  const worstFirst = zones.toSorted((a, b) => severity(b) - severity(a));
  const [summary, tone] =
    !connected ? ["No zone is heard without the broker", "bad"]
    : troubled.length ? [`Trouble in ${troubled.length} of ${count(zones.length, "zone")}`, "bad"]
    : [`No trouble in ${count(zones.length, "zone")}`, ""];
  return nav({ key: "all" },
    h("h2", { id: "summary", class: tone }, summary),
    h("div", { class: "tiles" }, worstFirst.map((zone) => tile(zone, false, NAMED_TROUBLES))));
}

const severity = ({ down, trouble_count }) => (down > 0) + (trouble_count > 0);

function tile(zone, isOpen, named) {
  const { name, down, sources, troubles, trouble_count, learning } = zone;
  const tone = ["", "warn", "bad"][severity(zone)];
  return h("a", { key: name, href: zoneLink(name), class: `tile ${tone}`, "aria-current": isOpen },
    h("span", { class: "title" }, h("span", {}, name),
      tone && pill(down ? `${down} of ${sources.length} down` : count(trouble_count, "fault"), tone)),
    h("span", { class: "steady" }, answerWords(zone)),
    named > 0 && [
      troubles.slice(0, named).map(({ text }) => note(text)),
      trouble_count > named && note(`and ${trouble_count - named} more`),
      NEEDS[learning?.state] && note(NEEDS[learning.state]),
    ]);
}
