// Views describe elements with `h`, and `render` changes the page's own elements to match. So focus,
// typed text and scrolling outlast a refresh. Text only ever becomes a text node, never markup.

const SVG_TAGS = new Set(["svg", "rect", "path"]);
const rendered = new WeakMap(); // each node's description

export const $ = (id) => document.getElementById(id);

// `--name` sets a style property, `onname` a listener, `value` the value, and others an attribute.
// Among siblings of one tag, an element is known by its `key` or `id`, or else by its place.
export const h = (tag, settings = {}, ...children) => ({ tag, settings, children });

export function render(parent, children) {
  const spare = new Map();
  for (const node of parent.childNodes) {
    const name = identity(rendered.get(node));
    spare.has(name) ? spare.get(name).push(node) : spare.set(name, [node]);
  }
  const nodes = children.flat(Infinity).filter((child) => child || child === 0)
    .map((child) => patch(spare.get(identity(child))?.shift() ?? create(child), child));
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    // Moving the focused element would blur it, so the others move around it.
    const stays = node === next || node.contains(document.activeElement);
    if (stays) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

const identity = ({ tag, settings }) => (tag ? `${tag} ${settings.key ?? settings.id ?? ""}` : "text");

function create({ tag }) {
  if (!tag) return document.createTextNode("");
  return SVG_TAGS.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
}

function patch(node, view) {
  const old = rendered.get(node);
  if (old === view) return node;
  rendered.set(node, view);
  if (!view.tag) return Object.assign(node, { data: view });
  render(node, view.children);
  for (const name of Object.keys({ ...old?.settings, ...view.settings })) {
    if (view.settings[name] !== old?.settings[name]) apply(node, name, view.settings[name]);
  }
  return node;
}

function apply(element, name, value) {
  if (name.startsWith("on")) element.addEventListener(name.slice(2), relay, { passive: false });
  else if (name.startsWith("--")) element.style.setProperty(name, value ?? "");
  else if (name === "value" && element.localName !== "option") element.value === String(value) || (element.value = value);
  else if (value == null || (value === false && !name.startsWith("aria-"))) element.removeAttribute(name);
  else if (name !== "key") element.setAttribute(name, value);
}

const relay = (event) => rendered.get(event.currentTarget).settings[`on${event.type}`]?.(event);
