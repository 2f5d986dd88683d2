// The values that an automation's action sets, as rows of controls. A row that is not touched is saved as it came.

import { fill, h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { actionButton, iconButton } from "../lib/ui.js";
import { valueControl } from "../workspace/values.js";

/**
 * @typedef {object} Settable A field, or a relation that can be given the record which set the trigger off.
 * @property {string} name
 * @property {string} type
 * @typedef {{element: HTMLElement, read: () => [string, unknown]}} Row
 */

export const TRIGGER = { trigger: "record" };

/** @param {unknown} value */
export const isTrigger = (value) => JSON.stringify([value].flat()) === JSON.stringify([TRIGGER]);

/**
 * A date is typed as text, so that it can be "today".
 * @param {Settable} column
 * @param {unknown} value
 * @returns {[HTMLElement, () => unknown]}
 */
function controlOf(column, value) {
  if (column.type === "trigger") return [h("span", null, t("the record that set it off")), () => TRIGGER];
  const isDate = column.type === "date" || column.type === "datetime";
  const [control, read] = valueControl({ ...column, type: isDate ? "text" : column.type, name: t("Value") }, value);
  control.placeholder = isDate ? t("today, or a date") : t("Empty");
  return [control, read];
}

/**
 * @param {Settable[]} columns
 * @param {string} name
 * @param {unknown} [value]
 * @returns {Row}
 */
function row(columns, name, value) {
  const options = columns.map((column) => h("option", { value: column.name }, column.name));
  const field = h("select", { value: name, "aria-label": t("Field") }, options);
  const holder = h(".operand");
  /** @type {() => unknown} */
  let readValue;
  let touched = value === undefined;

  /** @param {unknown} [shown] */
  function draw(shown) {
    const [control, read] = controlOf(columns[field.selectedIndex], shown);
    readValue = read;
    fill(holder, control);
  }

  field.addEventListener("change", () => draw());
  draw(value);
  const touch = () => {
    touched = true;
  };
  return {
    element: h(".setting", { oninput: touch, onchange: touch }, field, holder),
    read: () => [field.value, touched ? readValue() : value],
  };
}

/**
 * @param {Settable[]} columns
 * @param {Record<string, unknown>} values Those of fields that are not among the columns are dropped.
 */
export function settingList(columns, values) {
  /** @type {Set<Row>} */
  const rows = new Set();
  const list = h(".stack");

  /**
   * @param {string} name
   * @param {unknown} [value]
   */
  function add(name, value) {
    const added = row(columns, name, value);
    const remove = () => {
      rows.delete(added);
      added.element.remove();
    };
    added.element.append(iconButton("close", t("Remove this value"), remove));
    list.append(added.element);
    rows.add(added);
    return added.element;
  }

  function addUnused() {
    const used = [...rows].map((other) => other.read()[0]);
    const column = columns.find(({ name }) => !used.includes(name));
    if (column) add(column.name).querySelector("select")?.focus();
  }

  function read() {
    const entries = [...rows].map((one) => one.read());
    if (!entries.length) throw new Error(t("Add at least one value."));
    const twice = entries.find(([name], at) => entries.findIndex(([other]) => other === name) < at);
    if (twice) throw new Error(t("{field} is given twice.", { field: twice[0] }));
    return Object.fromEntries(entries);
  }

  for (const { name } of columns) if (Object.hasOwn(values, name)) add(name, values[name]);
  const button = actionButton("button.small", [icon("plus"), t("Add a value")], addUnused);
  return { fields: [list, h(".actions", null, button)], read };
}
