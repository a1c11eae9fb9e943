// Numbers and times as people read them, in the browser's language and time zone.

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const UNITS = [[DAY, "d"], [HOUR, "h"], [MINUTE, "min"], [1000, "s"]];
const MEASURED = new Intl.NumberFormat([], { maximumSignificantDigits: 5, maximumFractionDigits: 2, roundingPriority: "morePrecision" });
const ESTIMATED = new Intl.NumberFormat([], { maximumSignificantDigits: 3, maximumFractionDigits: 0, roundingPriority: "morePrecision" });
const CLOCK = { hour: "numeric", minute: "2-digit" };
const DAY_OF_YEAR = { day: "numeric", month: "short" };
const DATE = { weekday: "short", ...DAY_OF_YEAR };
const WHOLE = { ...DATE, year: "numeric", ...CLOCK };
const [DAYS, YEARS, MINUTES, SECONDS, SPANS, ZONED, BRIEF_DAYS] = [
  DATE, { ...DATE, year: "numeric" }, CLOCK, { ...CLOCK, second: "2-digit" }, WHOLE, { ...WHOLE, timeZoneName: "short" }, DAY_OF_YEAR,
].map((options) => new Intl.DateTimeFormat([], options));

export const percent = (share) => `${Math.round(share * 100)}%`;
export const count = (n, noun, many = `${noun}s`) => `${n.toLocaleString()} ${n === 1 ? noun : many}`;
export const stretches = (n) => count(n, "stretch", "stretches");
export const facts = (...all) => all.filter(Boolean).join(" · ");
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1) + (/[.?…]$/.test(text) ? "" : ".");

const withUnit = (text, unit) => (unit ? `${text} ${unit}` : text);
export const reading = (value, unit) => (typeof value === "string" ? value : withUnit(MEASURED.format(value), unit));
export const estimate = (value, unit) => `≈ ${withUnit(ESTIMATED.format(value), unit)}`;

// In its two largest units, such as "2 h 30 min". The sink's `spoken_length` must agree.
export function duration(ms) {
  const largest = (length) => UNITS.findIndex(([size]) => length >= size || size === 1000);
  const [step] = UNITS[largest(ms) + 1] ?? UNITS.at(-1);
  const rounded = Math.round(ms / step) * step;
  if (rounded <= 0) return "under 1 s";
  const [[size, unit], smaller] = UNITS.slice(largest(rounded));
  const rest = rounded % size ? ` ${(rounded % size) / smaller[0]} ${smaller[1]}` : "";
  return `${Math.floor(rounded / size).toLocaleString()} ${unit}${rest}`;
}

const year = (ms) => new Date(ms).getFullYear();
export const date = (ms) => (year(ms) === year(Date.now()) ? DAYS : YEARS).format(ms);
export const clock = (ms, seconds = false) => (seconds ? SECONDS : MINUTES).format(ms);
export const dateAndClock = (ms) => SPANS.format(ms);
export const briefDate = (ms) => BRIEF_DAYS.format(ms);

// Where the clocks change, 02:45 can come before 02:30.
export function span(start, end) {
  const isNearChange = end - start < 2 * DAY && offset(start) !== offset(end);
  return isNearChange ? `${ZONED.format(start)} – ${ZONED.format(end)}` : SPANS.formatRange(start, end);
}

export function moment(ms, seconds = false) {
  return (date(ms) === date(Date.now()) ? "" : `${date(ms)}, `) + clock(ms, seconds);
}

export function stretch(start, end) {
  return `${moment(start, end - start < 2 * MINUTE)} for ${duration(end - start)}`;
}

export const offset = (ms) => new Date(ms).getTimezoneOffset() * MINUTE;
export const localInput = (ms) => new Date(ms - offset(ms)).toISOString().slice(0, 19);
