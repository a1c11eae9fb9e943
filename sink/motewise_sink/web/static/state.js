// All that the page shows comes from `state`. Whatever changes it calls `update`.

const STALE_MS = 3500;

// What is forgotten when another zone is opened.
export const ofNoZone = () => ({
  zone: null,
  parts: {}, // by name, the replies that are slow to change
  failures: {}, // by name, why a part could not be read
  chosen: null, // the stretch to be labelled
  pointed: null, // the time under the pointer
  press: null, // on the timeline
  allSources: false,
});

export const state = {
  site: null,
  heardAt: 0, // when the request that gave `site` was sent
  trouble: null, // why the latest such request failed
  login: null, // the prompt for the token
  toast: null,
  ...ofNoZone(),
};

export const isLive = () => state.trouble === null && Math.abs(Date.now() - state.heardAt) < STALE_MS;

let drawn = null;

// Resolves once the page has been drawn.
export function update(changes = {}) {
  Object.assign(state, changes);
  return (drawn ??= Promise.resolve().then(() => {
    drawn = null;
    dispatchEvent(new Event("draw"));
  }));
}
