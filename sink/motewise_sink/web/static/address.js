// The address keeps the zone and the timeline's view, for reloads, bookmarks and the back button.

export const FEW_ZONES = 4; // these fit above a zone; more get a page of their own

const settings = () => new URLSearchParams(location.hash.slice(1));

export const addressed = (name) => settings().get(name);
export const zoneLink = (zone) => `#${new URLSearchParams({ zone })}`;

// Null removes a setting.
export function readdress(changes) {
  const all = Object.entries({ ...Object.fromEntries(settings()), ...changes });
  history.replaceState(null, "", `#${new URLSearchParams(all.filter(([, value]) => value !== null))}`);
}

// Null for the overview, and for a zone that the site does not have.
export function openZone({ zones }) {
  const name = addressed("zone") ?? (zones.length <= FEW_ZONES ? zones[0]?.name : null);
  return zones.some((zone) => zone.name === name) ? name : null;
}
