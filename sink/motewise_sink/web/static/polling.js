// Keeps `state` in step with the sink. What is slow to change is asked for less often.

import { addressed, openZone, readdress } from "./address.js";
import { takeLinkToken } from "./login.js";
import { NeedsToken, ask } from "./sink.js";
import { ofNoZone, state, update } from "./state.js";
import { showToast } from "./toast.js";
import { readTimeline } from "./viewport.js";

const LIVE_MS = 1000;
const LIVE_TIMEOUT_MS = 4000;
const LOADS_AT_ONCE = 4; // a browser opens six connections, and the news needs two
const BUSY_SHARE = 0.25; // of the time, at most, that the sink spends on one part

const often = (tickMs) => Math.min(10_000, tickMs);
const seldom = (tickMs) => Math.min(60_000, 10 * tickMs);
const PARTS = { timeline: often, labels: () => 10_000, report: seldom, models: seldom, suggestions: seldom, imports: seldom, rules: seldom };

let loads = {}; // by part, the latest. The reply to an earlier one is dropped.
let newsAt = 0;
let nap = new AbortController();

export async function poll() {
  addEventListener("steered", () => state.zone && load("timeline"));
  for (const name of ["changed", "popstate", "visibilitychange", "online"]) addEventListener(name, hurry);
  for (;;) {
    nap = new AbortController();
    await Promise.all([sleep(LIVE_MS, nap.signal), document.hidden || refresh().catch(showTrouble)]);
  }
}

function hurry() {
  loads = {};
  nap.abort();
  if (state.zone && state.zone.name !== openZone(state.site)) update(ofNoZone());
}

function sleep(ms, signal) {
  return signal.aborted || new Promise((resolve) => {
    setTimeout(resolve, ms);
    signal.addEventListener("abort", resolve);
  });
}

async function refresh() {
  await takeLinkToken();
  const [heardAt, quickly] = [Date.now(), { timeoutMs: LIVE_TIMEOUT_MS }];
  const readZone = async (name) => name && ask(`zones/${name}`, quickly);
  // Both at once, or a slow link would make the news too old.
  const [site, expected] = await Promise.all([ask("zones", quickly), readZone(state.site && openZone(state.site)).catch(() => null)]);
  followRename(site);
  const name = openZone(site);
  const zone = expected?.name === name ? expected : await readZone(name);
  if (name !== openZone(site)) return;
  if (news(zone) !== news(state.zone)) newsAt = performance.now();
  if (name !== state.zone?.name || state.trouble) loads = {};
  if (name !== state.zone?.name) update(ofNoZone());
  update({ site, zone, heardAt, trouble: null, login: state.login?.resume ? state.login : null });
  if (zone) loadDue();
}

function loadDue() {
  const running = Object.values(loads).filter(({ due }) => due === Infinity).length;
  const due = (part) => (loads[part]?.started < newsAt ? loads[part].rested : loads[part]?.due ?? 0);
  const waiting = Object.keys(PARTS).filter((part) => due(part) <= performance.now()).sort((a, b) => due(a) - due(b));
  waiting.slice(0, Math.max(0, LOADS_AT_ONCE - running)).forEach(load);
}

// When this changes, so have the parts.
const news = (zone) => zone && [zone.name, zone.model_version, zone.label, zone.learning.state].join();

function followRename({ renamed }) {
  const old = addressed("zone");
  if (Object.hasOwn(renamed, old)) {
    readdress({ zone: renamed[old] });
    showToast({ text: `${old} has been renamed ${renamed[old]}` });
  }
}

function showTrouble(error) {
  const login = state.login ?? (error instanceof NeedsToken ? {} : null);
  update({ trouble: error.message, login });
}

async function load(part) {
  const [{ name, tick_ms }, started] = [state.zone, performance.now()];
  const own = (loads[part] = { started, rested: Infinity, due: Infinity });
  const request = part === "timeline" ? readTimeline() : ask(`zones/${name}/${part}`);
  const [reply, failure] = await request.then((reply) => [reply], (error) => [state.parts[part], error.message]);
  if (loads[part] !== own || name !== state.zone?.name) return;
  if (part === "timeline" && state.press) return delete loads[part]; // it must not move under a finger
  own.rested = started + (performance.now() - started) / BUSY_SHARE;
  own.due = Math.max(own.rested, started + PARTS[part](failure ? LIVE_MS : tick_ms));
  update({ parts: { ...state.parts, [part]: reply }, failures: { ...state.failures, [part]: failure } });
  if (!document.hidden) loadDue();
}
