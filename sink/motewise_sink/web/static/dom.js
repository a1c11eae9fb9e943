// Building elements. Text only ever becomes a text node, so no name can become markup.

const SVG_TAGS = new Set(["svg", "rect", "path"]);
const shown = new WeakMap();

export const $ = (id) => document.getElementById(id);

// `--name` sets a style property, `onname` a listener, and any other key an attribute.
export function h(tag, settings = {}, ...children) {
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [key, value] of Object.entries(settings)) {
    if (key.startsWith("--")) element.style.setProperty(key, value);
    else if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else element.setAttribute(key, value);
  }
  element.append(...present(children));
  return element;
}

// Rebuilds only when `data` changes, so that a button is not replaced under a finger.
export function show(id, data, build) {
  const element = $(id);
  const key = JSON.stringify(data);
  if (shown.get(element) !== key) {
    shown.set(element, key);
    element.replaceChildren(...present([build(data)]));
  }
}

export const showText = (id, text) => show(id, text, () => text);
export const note = (...text) => h("span", { class: "note" }, ...text);
export const pill = (text, tone) => h("span", { class: `pill ${tone}` }, text);

export function colour(classes, name) {
  const index = classes.indexOf(name);
  return index < 0 ? "var(--unknown)" : `var(--class${index % 8})`;
}

export const swatch = (classes, name) => h("i", { class: "key", "--colour": colour(classes, name) });

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);
