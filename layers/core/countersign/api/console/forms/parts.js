// What the structure forms and the card's editor are made of.

import { conditionList } from "../approvals/conditions.js";
import { asChoice, choice } from "../lib/controls.js";
import { fill, h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { actionButton, errorNote, iconButton, labelled, loading } from "../lib/ui.js";
import { CHOICES } from "./words.js";

/**
 * @typedef {Record<string, any>} Arguments
 * @typedef {{content: unknown, read: () => Arguments}} Part Labelled controls, which read as a tool's arguments.
 * @typedef {[element: HTMLElement, read: () => any]} Control One value, as `valueControl` gives it.
 * @typedef {import("../approvals/conditions.js").Column} Column
 * @typedef {import("../approvals/conditions.js").Filter} Filter
 */

const MAX_NAME = 100;

/** @type {(one: unknown, other: unknown) => boolean} */
export const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** @type {(args: Arguments) => Arguments} */
export const withoutNulls = (args) => Object.fromEntries(Object.entries(args).filter(([, value]) => value != null));

/**
 * A model may give a name in any case, or a slug.
 * @template {{name: string, slug?: string}} T
 * @param {T[]} things
 * @param {string} name
 */
export const findNamed = (things, name) =>
  things.find((one) => one.name === name) ??
  things.find((one) => one.name.toLowerCase() === String(name).toLowerCase() || one.slug === name);

/**
 * Returns a function that gives the arguments which differ from what they are now.
 * @param {() => Arguments} read
 * @returns {() => Arguments}
 */
export function changesOf(read) {
  const initial = read();
  return () => Object.fromEntries(Object.entries(read()).filter(([key, value]) => !isSame(value, initial[key])));
}

/**
 * While it is not touched, the control gives the value back just as it came.
 * @param {Control} control
 * @param {unknown} value
 * @returns {Control}
 */
export function keeping([element, read], value) {
  const initial = read();
  return [element, () => (isSame(read(), initial) ? value : read())];
}

/**
 * @param {string} [value]
 * @param {object} [attributes]
 * @returns {HTMLInputElement}
 */
export const nameInput = (value, attributes) =>
  h("input", { required: true, maxlength: MAX_NAME, pattern: ".*\\S.*", dir: "auto", value, ...attributes });

/**
 * @param {[value: string, text: string][]} choices
 * @param {string} value
 * @param {string} label
 */
export const select = (choices, value, label) => choice(choices, value, () => {}, label);

/**
 * One of these names. A value that is not among them is offered too.
 * @param {string[]} names
 * @param {string | null | undefined} value
 * @param {string} label
 */
export const nameChoice = (names, value, label) =>
  select([...new Set([...names, ...(value ? [value] : [])])].map(asChoice), value ?? names[0], label);

/**
 * @param {string} text
 * @param {boolean} [checked]
 * @returns {[label: HTMLElement, box: HTMLInputElement]}
 */
export function flag(text, checked) {
  const box = h("input", { type: "checkbox", checked });
  return [h("label.check", null, box, text), box];
}

/**
 * A list of texts, one on each line.
 * @param {unknown[] | null} [values]
 * @returns {[HTMLTextAreaElement, () => string[]]}
 */
export function linesControl(values) {
  const rows = Math.min(Math.max((values?.length ?? 0) + 1, 3), 10);
  const area = h("textarea", { rows, dir: "auto", value: values?.join("\n"), placeholder: t("One on each line") });
  return [area, () => area.value.split("\n").filter((/** @type {string} */ line) => line.trim())];
}

/**
 * Rows that can be added and removed.
 * @template T
 * @param {string} label
 * @param {(T | undefined)[]} values
 * @param {(value?: T) => Control} build It gets no value for a new row.
 * @param {{addLabel?: string, ordered?: boolean, boxed?: boolean, least?: number, most?: number,
 *   onRemove?: (value: any) => void}} [options]
 * @returns {[element: HTMLElement, read: () => any[], add: (value?: T) => HTMLElement]}
 */
export function rowList(label, values, build, options = {}) {
  const { addLabel = t("Add"), ordered, boxed, least = 0, most = Number.POSITIVE_INFINITY, onRemove } = options;
  const list = h(boxed ? ".form-rows.boxed" : ".form-rows");
  /** @type {WeakMap<Element, () => unknown>} */
  const readers = new WeakMap();
  const addButton = actionButton("button.small", [icon("plus"), addLabel], () =>
    /** @type {HTMLElement | null} */ (add().querySelector("input, select, textarea"))?.focus(),
  );

  function renumber() {
    const rows = [...list.children];
    for (const [index, row] of rows.entries()) {
      row.ariaLabel = t("{list}, item {number}", { list: label, number: index + 1 });
      row.lastChild.lastChild.disabled = rows.length <= least;
    }
    addButton.hidden = rows.length >= most;
  }

  /**
   * @param {string} arrow
   * @param {string} title
   * @param {() => void} move It moves the neighbour, so that the pressed button keeps the focus.
   */
  function mover(arrow, title, move) {
    const onclick = () => {
      move();
      renumber();
    };
    return h("button.quiet.square", { type: "button", "aria-label": title, title, onclick }, arrow);
  }

  /** @param {T} [value] */
  function add(value) {
    const [content, read] = build(value);
    const remove = () => {
      row.remove();
      renumber();
      addButton.focus();
      onRemove?.(read());
    };
    const movers = ordered && [
      mover("↑", t("Move up"), () => row.previousSibling && row.after(row.previousSibling)),
      mover("↓", t("Move down"), () => row.nextSibling && row.before(row.nextSibling)),
    ];
    const buttons = h(".form-row-buttons", null, movers, iconButton("close", t("Remove"), remove));
    const row = h(".form-row", { role: "group" }, content, buttons);
    readers.set(row, read);
    list.append(row);
    renumber();
    return row;
  }

  for (const value of values) add(value);
  renumber();
  const element = h(".form-list", { role: "group", "aria-label": label }, list, h(".actions", null, addButton));
  return [element, () => [...list.children].map((row) => readers.get(row)?.()), add];
}

/** @type {(part: Part) => Control} */
export const asRow = ({ content, read }) => [h(".stack", null, content), read];

/**
 * A part that is loaded anew when a choice changes. A slow answer to an earlier choice is dropped.
 * @param {() => Promise<Part>} build
 */
export function reloading(build) {
  const content = h(".stack");
  /** @type {Part["read"] | null} */
  let readLatest = null;
  let latest = 0;
  async function reload() {
    const attempt = ++latest;
    readLatest = null;
    fill(content, loading());
    const part = await build().catch((error) => ({ content: errorNote(error), read: null }));
    if (attempt !== latest) return;
    readLatest = part.read;
    fill(content, part.content);
  }
  function read() {
    if (!readLatest) throw new Error(t("The fields are still loading. Try again."));
    return readLatest();
  }
  return { content, reload, read, isLoaded: () => readLatest !== null };
}

/**
 * @param {string} label
 * @param {Column[]} columns
 * @param {Filter[] | null} [filters]
 * @param {(count: number) => void} [onCount]
 * @returns {Control}
 */
export function conditionsControl(label, columns, filters, onCount = () => {}) {
  const given = (filters ?? []).map((one) => ({ ...one, field: findNamed(columns, one.field)?.name ?? one.field }));
  const list = conditionList(columns, given, onCount);
  const add = () => list.add().querySelector("select")?.focus();
  const button = columns.length > 0 && actionButton("button.small", [icon("plus"), t("Add a condition")], add);
  return [
    h(".form-list", { role: "group", "aria-label": label }, list.element, h(".actions", null, button)),
    list.read,
  ];
}

/**
 * Reads as `filters` and `match`.
 * @param {Column[]} columns
 * @param {{filters?: Filter[] | null, match?: string | null}} [given]
 * @returns {Part}
 */
export function filtersPart(columns, given) {
  const match = select(Object.entries(CHOICES.match), given?.match ?? "all", t("Conditions to meet"));
  const matchField = labelled(t("Conditions to meet"), match);
  const [list, read] = conditionsControl(t("Conditions"), columns, given?.filters, (count) => {
    matchField.hidden = count < 2;
  });
  return {
    content: [labelled(t("Conditions"), list), matchField],
    read: () => ({ filters: read(), match: match.value }),
  };
}
