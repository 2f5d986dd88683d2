// Pages are built from elements and text nodes, never from HTML, so no value can become markup.

const PROPERTIES = new Set(["value", "checked", "selected"]);

/** Attributes come before the children and properties after them: a select drops all but one choice until it is
 * `multiple`, and takes a value only once it has its options. */
function build(element, attributes, children) {
  const entries = Object.entries(attributes ?? {});
  for (const [name, value] of entries.filter(([name]) => !PROPERTIES.has(name))) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("aria-") && value != null) element.setAttribute(name, value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  fill(element, children);
  for (const [name, value] of entries.filter(([name]) => PROPERTIES.has(name))) element[name] = value ?? "";
  return element;
}

/** h("button.primary", {onclick}, "Save"). Children may be nested arrays; null and false are skipped. */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = build(document.createElement(tag || "div"), attributes, children);
  element.classList.add(...classes);
  return element;
}

export function svg(tag, attributes, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

/** Only a right-to-left message isolates its names. If it starts with one, `auto` would take that name's direction. */
export const directionOf = (text) => (String(text).startsWith("\u2068") ? "rtl" : "auto");

/** Someone's own text, which keeps its direction whatever the page's is. */
export const userText = (text) => h("bdi", { dir: directionOf(text) }, String(text));
