// A text box that offers choices as one types. The focus stays in the box, and the arrows move through the list.

import { fill, h, userText } from "./dom.js";
import { t } from "./i18n.js";

const TYPING_PAUSE_MS = 150;

let made = 0;

/**
 * @template Choice
 * @param {object} options
 * @param {(text: string) => Promise<Choice[]>} options.find
 * @param {(choice: Choice) => unknown} options.show
 * @param {(choice: Choice) => void} options.onPick
 * @param {(list: HTMLElement, isOpen: boolean) => void} [options.onToggle]
 */
export function combobox({ find, show, onPick, onToggle }) {
  const id = `choices-${++made}`;
  const attributes = { role: "combobox", autocomplete: "off", dir: "auto", "aria-autocomplete": "list" };
  /** @type {HTMLInputElement} */
  const input = h("input", { ...attributes, "aria-controls": id, "aria-expanded": "false" });
  const list = h("ul", { id, role: "listbox", "aria-label": t("Suggestions"), hidden: true });
  const status = h("p.muted", { role: "status" });
  const panel = h(".suggestions", { hidden: true }, list, status);
  /** @type {Choice[]} */
  let choices = [];
  let [active, latest] = [-1, 0];
  /** @type {Promise<unknown>} */
  let searching = Promise.resolve();
  const isOpen = () => input.ariaExpanded === "true";

  /** @param {boolean} open */
  function toggle(open) {
    input.ariaExpanded = String(open);
    panel.hidden = !open;
    onToggle?.(panel, open);
  }

  /** @param {number} index */
  function activate(index) {
    active = index;
    for (const [at, option] of [...list.children].entries()) option.ariaSelected = String(at === index);
    const option = list.children[index];
    if (option) input.setAttribute("aria-activedescendant", option.id);
    else input.removeAttribute("aria-activedescendant");
    option?.scrollIntoView({ block: "nearest" });
  }

  /**
   * @param {Choice[]} found
   * @param {unknown} message
   */
  function offer(found, message) {
    choices = found;
    const option = (/** @type {Choice} */ choice, /** @type {number} */ index) =>
      h("li", { id: `${id}-${index}`, role: "option", onclick: () => pick(choice) }, show(choice));
    fill(list, found.map(option)).hidden = !found.length;
    fill(status, message);
    activate(-1);
  }

  function close() {
    latest++;
    offer([], null);
    toggle(false);
  }

  /** @param {Choice} choice */
  function pick(choice) {
    close();
    onPick(choice);
  }

  /**
   * @param {string} text
   * @param {number} pause
   */
  async function search(text, pause) {
    const attempt = ++latest;
    if (!choices.length) fill(status, t("Loading…"));
    toggle(true);
    await new Promise((resolve) => setTimeout(resolve, pause));
    if (attempt !== latest) return;
    const found = await find(text).catch((/** @type {Error} */ error) => error);
    if (attempt !== latest) return;
    if (found instanceof Error) return offer([], userText(found.message));
    offer(found, !found.length && t("Nothing was found"));
    if (text) activate(0);
  }

  let typed = "";
  /** @param {string} text */
  function open(text = "", pause = 0) {
    typed = text;
    searching = search(text, pause);
  }

  /** @param {KeyboardEvent} event */
  async function onKey(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const picks = event.key === "Enter" && isOpen() && (typed || active >= 0);
    const closes = event.key === "Escape" && isOpen() && onToggle;
    if (event.isComposing || !(step || picks || closes)) return;
    event.preventDefault();
    event.stopPropagation();
    if (closes) return close();
    if (!isOpen()) open();
    await searching; // a quick typist's keys are meant for the choices that are on their way
    if (!choices.length) return;
    if (step) activate(active < 0 && step < 0 ? choices.length - 1 : (active + step + choices.length) % choices.length);
    else if (active >= 0) pick(choices[active]);
  }

  input.addEventListener("keydown", onKey);
  input.addEventListener("input", () => open(input.value.trim(), TYPING_PAUSE_MS));
  input.addEventListener("click", () => isOpen() || open());
  // Neither may a press take the focus from the box, nor a click reach a label around it.
  for (const name of ["mousedown", "click"]) {
    panel.addEventListener(name, (/** @type {Event} */ event) => event.preventDefault());
  }
  return { input, panel, open, close };
}
