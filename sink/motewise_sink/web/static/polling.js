// Keeps `state` in step with the sink. What is slow to change is asked for less often.

import { addressed, openZone, readdress } from "./address.js";
import { takeLinkToken } from "./login.js";
import { NeedsToken, ask } from "./sink.js";
import { ofNoZone, state, update } from "./state.js";
import { showToast } from "./toast.js";
import { readTimeline } from "./viewport.js";

const LIVE_MS = 1000;
const LIVE_TIMEOUT_MS = 4000;
const BUSY_SHARE = 0.25; // of the time, at most, that the sink spends on one part

const often = (tickMs) => Math.min(10_000, tickMs);
const seldom = (tickMs) => Math.min(60_000, 10 * tickMs);
const PARTS = { timeline: often, labels: often, report: seldom, models: seldom, suggestions: seldom, imports: seldom, rules: seldom };

let loads = {}; // by part, the latest. The reply to an earlier one is dropped.
let nap = new AbortController();

export async function poll() {
  addEventListener("steered", () => state.zone && load("timeline"));
  for (const name of ["changed", "hashchange", "visibilitychange", "online"]) addEventListener(name, hurry);
  for (;;) {
    nap = new AbortController();
    if (!document.hidden) await refresh().catch(showTrouble);
    await sleep(LIVE_MS, nap.signal);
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
  const site = await ask("zones", quickly);
  followRename(site);
  const name = openZone(site);
  const zone = name && (await ask(`zones/${name}`, quickly));
  if (name !== openZone(site)) return;
  if (name !== state.zone?.name) update(ofNoZone());
  if (news(zone) !== news(state.zone) || state.trouble) loads = {};
  update({ site, zone, heardAt, trouble: null, login: state.login?.resume ? state.login : null });
  for (const part of zone ? Object.keys(PARTS) : []) {
    if (performance.now() >= (loads[part]?.due ?? 0)) load(part);
  }
}

// When this changes, so have the parts.
const news = (zone) => zone && [zone.name, zone.model_version, zone.label, zone.label_until, zone.learning.state].join();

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
  const own = (loads[part] = { due: Infinity });
  const request = part === "timeline" ? readTimeline() : ask(`zones/${name}/${part}`);
  const [reply, failure] = await request.then((reply) => [reply], (error) => [state.parts[part], error.message]);
  if (loads[part] !== own || name !== state.zone?.name) return;
  if (part === "timeline" && state.press) return (own.due = 0); // it must not move under a finger
  own.due = started + Math.max(PARTS[part](failure ? LIVE_MS : tick_ms), (performance.now() - started) / BUSY_SHARE);
  update({ parts: { ...state.parts, [part]: reply }, failures: { ...state.failures, [part]: failure } });
}
