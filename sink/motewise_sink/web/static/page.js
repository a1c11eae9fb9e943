// Puts the views together, and draws them whenever the state changes.

import { addressed, openZone } from "./address.js";
import { answerCard } from "./answer.js";
import { choose, chooser, uncoverLanes } from "./chooser.js";
import { $, h, render } from "./dom.js";
import { keepingFocus } from "./focus.js";
import { labelsCard } from "./labels.js";
import { loginForm } from "./login.js";
import { modelsCard } from "./models.js";
import { overview } from "./overview.js";
import { alertLine } from "./parts.js";
import { poll } from "./polling.js";
import { isHeld, unseenLine } from "./presses.js";
import { reportCard } from "./report.js";
import { sensorsCard } from "./sensors.js";
import { notingShifts } from "./shifts.js";
import { isLive, state, update } from "./state.js";
import { timelineCard } from "./timeline.js";
import { toastView } from "./toast.js";
import { moment, sentence } from "./words.js";

const REDRAW_MS = 500; // so that the page turns grey even while a request hangs
const STEADY_MS = 300_000;

function header({ site, heardAt, trouble, login }) {
  const [text, tone] =
    isLive() ? (site.connected ? ["live", "good"] : ["no broker", "bad"])
    : site ? [`not live since ${moment(heardAt, true)}`, "lost"]
    : trouble ? [login ? "locked" : "no answer", "lost"]
    : ["connecting", ""];
  return h("header", {},
    h("img", { src: "icon.svg", alt: "", width: 28, height: 28 }),
    h("h1", {}, h("a", { href: "#" }, "Motewise ", h("span", { id: "site" }, site?.name))),
    h("span", { id: "link", class: `pill ${tone}`, role: "status", title: trouble }, text));
}

function siteView({ site, zone, parts }) {
  const asked = addressed("zone");
  return [
    h("div", { id: "site-alerts", role: "alert" },
      site.alerts.map(alertLine),
      asked !== null && !openZone(site) && h("p", { class: "alert" }, `This site has no zone “${asked}”.`)),
    overview(site, openZone(site)),
    openZone(site) && !zone && h("p", { class: "note" }, `Opening ${openZone(site)}…`),
    zone && h("div", { id: "zone", key: zone.name },
      answerCard(zone, site.truth),
      sensorsCard(zone, site),
      timelineCard(zone, parts),
      h("div", { class: "stack" }, reportCard(zone, parts.report), modelsCard(zone, parts)),
      labelsCard(zone, parts)),
  ];
}

function page({ site, zone, trouble, login, toast, chosen }) {
  const isLocked = login && !login.resume;
  return [
    header(state),
    h("main", {},
      isLocked ? loginForm(login) : site ? siteView(state) : trouble && h("p", { class: "alert" }, sentence(trouble)),
      h("div", { id: "dock" },
        unseenLine(),
        toastView(toast),
        login?.resume && loginForm(login),
        !login && zone && chosen && !state.press?.dragged && chooser(zone, chosen))),
  ];
}

// What grows and shrinks with the answers keeps its greatest height, so that buttons below stay put.
function keepHeights() {
  const measured = [...document.querySelectorAll(".steady")].map((element) => [element, element.offsetHeight]);
  for (const [element, height] of measured) element.style.minHeight = `${height}px`;
}

function forgetHeights() {
  notingShifts(() => {
    for (const element of document.querySelectorAll(".steady")) element.style.minHeight = "";
  });
}

addEventListener("draw", () => {
  document.body.classList.toggle("stale", !isLive());
  if (isHeld()) return;
  const name = state.zone?.name ?? state.site?.name;
  document.title = name ? `${name} · Motewise` : "Motewise";
  const hadChooser = $("chooser");
  notingShifts(() => keepingFocus(() => render($("page"), page(state))));
  keepHeights();
  if (!hadChooser) uncoverLanes();
});
// Unlike "hashchange", this comes before the browser scrolls back to where the user was.
addEventListener("popstate", () => update().then(forgetHeights));
addEventListener("keydown", ({ key }) => key === "Escape" && (state.login?.resume ? update({ login: null }) : choose(null)));
addEventListener("visibilitychange", () => update());
setInterval(forgetHeights, STEADY_MS);
// The header changes its size only with the page's width.
update().then(() => new ResizeObserver(forgetHeights).observe(document.querySelector("header")));
setInterval(() => document.hidden || update(), REDRAW_MS);
poll();
