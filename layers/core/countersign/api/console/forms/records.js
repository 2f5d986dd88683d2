// The controls that name records and give them values, on a card and in an automation.

import { columnsOf } from "../approvals/conditions.js";
import { fill, h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { schemaOf } from "../lib/schema.js";
import { valueControl } from "../workspace/values.js";
import { findNamed, flag, isSame, keeping, nameChoice, rowList } from "./parts.js";

/**
 * @typedef {import("./parts.js").Control} Control
 * @typedef {object} Scope What the controls know of one object.
 * @property {string} object
 * @property {import("../lib/schema.js").Schema} schema
 * @property {import("./parts.js").Column[]} columns
 * @property {string | null} [watched] In a trigger, the object whose record sets it off.
 */

const TRIGGER = { trigger: "record" };
/** @type {Record<string, RegExp>} */
const EXACT_DATES = { date: /^\d{4}-\d\d-\d\d$/, datetime: /^\d{4}-\d\d-\d\dT\d\d:\d\d(:\d\d)?$/ };

/**
 * @param {string} object
 * @returns {Promise<Scope>}
 */
export async function scopeOf(object) {
  const [schema, columns] = await Promise.all([schemaOf(object), columnsOf(object)]);
  return { object: /** @type {{object?: string}} */ (schema).object ?? object, schema, columns };
}

/**
 * @param {object} field
 * @param {unknown} value
 * @returns {Control}
 */
function control(field, value) {
  const [element, read] = valueControl(field, value);
  return [element, read];
}

/** @type {(label: string, value?: string | null) => Control} */
export const memberControl = (label, value) => control({ type: "member", name: label }, value);

/**
 * One record of `object`. In a trigger that watches it, that can be the one which set the trigger off.
 * @param {string} label
 * @param {Pick<Scope, "object" | "watched">} among
 * @param {unknown} [value]
 * @returns {Control}
 */
export function recordControl(label, { object, watched }, value) {
  const isTrigger = isSame(value, TRIGGER);
  const [picker, read] = control({ type: "link", object, many: false, name: label }, isTrigger ? null : value);
  if (object !== watched) return [picker, read];
  const [boxLabel, box] = flag(t("The record that set it off"), isTrigger || value === undefined);
  const draw = () => {
    picker.hidden = box.checked;
  };
  box.addEventListener("change", draw);
  draw();
  const element = h(".form-list", { role: "group", "aria-label": label }, boxLabel, picker);
  return [element, () => (box.checked ? TRIGGER : read())];
}

/**
 * @param {string} label
 * @param {Pick<Scope, "object" | "watched">} among
 * @param {unknown} [values]
 * @returns {Control}
 */
export function recordsControl(label, among, values) {
  const row = (/** @type {unknown} */ value) => recordControl(t("Record"), among, value);
  const [element, read] = rowList(label, [values ?? []].flat(), row, { addLabel: t("Add a record") });
  return [element, () => read().filter(Boolean)];
}

/**
 * A date is typed as text unless it is an exact one, so that it can be "today".
 * @param {Scope} scope
 * @param {string} name A field or a relation. One that the object lacks may be made by an earlier write of the card.
 * @param {unknown} [value]
 * @returns {Control}
 */
function settingControl({ schema, watched }, name, value) {
  const relation = findNamed(schema.relations, name);
  if (relation) {
    const among = { object: relation.object, watched };
    return relation.many ? recordsControl(name, among, value) : recordControl(name, among, [value].flat()[0]);
  }
  const guessed = Array.isArray(value) ? { type: "multi_select", options: value } : { type: "text" };
  const field = findNamed(schema.fields, name) ?? guessed;
  if (field.type === "file") return [h("span.muted", null, t("The file is kept as it is.")), () => value];
  const inWords = EXACT_DATES[field.type]?.test(String(value)) === false;
  const [element, read] = control({ ...field, name, type: inWords ? "text" : field.type }, value);
  const placeholder = inWords ? t("today, or a date") : t("Empty");
  return [Object.assign(element, { placeholder }), read];
}

/**
 * A record's values by field. One that is not touched is given back as it came.
 * @param {string} label
 * @param {Scope} scope
 * @param {Record<string, unknown> | null} [values]
 * @returns {Control}
 */
export function valuesControl(label, scope, values) {
  const { fields, relations } = scope.schema;
  const settable = [...fields.filter((field) => !field.read_only && field.type !== "file"), ...relations];
  const names = settable.map(({ name }) => name);
  const unused = () => names.find((name) => !readRows().some(([used]) => used === name));

  /**
   * @param {[string, unknown]} [entry]
   * @returns {Control}
   */
  function row(entry) {
    const field = nameChoice(names, entry ? (findNamed(settable, entry[0])?.name ?? entry[0]) : unused(), t("Field"));
    const first = settingControl(scope, field.value, entry?.[1]);
    let [element, read] = entry ? keeping(first, entry[1]) : first;
    const holder = h(".form-list", null, element);
    field.addEventListener("change", () => {
      [element, read] = settingControl(scope, field.value);
      fill(holder, element);
    });
    return [h(".form-pair.uneven", null, field, holder), () => [field.value, read() ?? null]];
  }

  const options = { addLabel: t("Add a value"), most: names.length ? undefined : 0 };
  const [element, readRows] = rowList(label, Object.entries(values ?? {}), row, options);
  return [element, () => byKey(readRows())];
}

/**
 * It throws if a key is there twice.
 * @param {[string, unknown][]} entries
 */
export function byKey(entries) {
  const twice = entries.find(([key], at) => entries.findIndex(([other]) => other === key) < at);
  if (twice) throw new Error(t("{field} is given twice.", { field: twice[0] }));
  return Object.fromEntries(entries);
}
