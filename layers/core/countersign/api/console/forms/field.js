// The controls for a new field, for a list of them, and for a field that exists.

import { fill, h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { labelled } from "../lib/ui.js";
import { formulaPart, rollupPart, rulesPart } from "../workspace/field-parts.js";
import { TYPE_NAMES } from "../workspace/values.js";
import { asRow, changesOf, flag, linesControl, nameInput, rowList, select, withoutNulls } from "./parts.js";
import { COMPUTED_NAMES } from "./words.js";

/**
 * @typedef {import("../lib/schema.js").Field} Field
 * @typedef {import("../lib/schema.js").Schema} Schema
 * @typedef {import("./parts.js").Arguments} Arguments
 * @typedef {import("./parts.js").Part} Part
 */

/** @type {Schema} */
export const NO_SCHEMA = { fields: [], inactive_fields: [], relations: [], system_fields: [] };

/**
 * @param {Schema} schema
 * @param {string} kind
 * @param {Arguments} [field]
 * @returns {Part}
 */
function detailsPart(schema, kind, field) {
  const known = /** @type {Field | undefined} */ (field);
  if (kind === "formula") return formulaPart(schema, known);
  return kind === "rollup" ? rollupPart(schema, known) : rulesPart(schema, kind, known);
}

/** @param {Arguments} given */
function flagsPart(given) {
  const [requiredLabel, required] = flag(t("Required"), given.required);
  const [uniqueLabel, unique] = flag(t("Unique"), given.unique);
  const content = h(".actions", null, requiredLabel, uniqueLabel);
  return { content, read: () => (content.hidden ? {} : { required: required.checked, unique: unique.checked }) };
}

/**
 * A type, with the options or the currency that it takes.
 * @param {Record<string, string>} types
 * @param {Arguments} given
 * @param {string} [optionsHint] With one, the options may be left empty.
 */
export function typePart(types, given, optionsHint) {
  const type = select(Object.entries(types), given.type ?? "text", t("Type"));
  const [options, readOptions] = linesControl(given.options);
  const currency = h("input", { value: given.currency, dir: "ltr", pattern: "[A-Za-z]{3}", maxlength: 3 });
  const optionsField = labelled(t("Options"), options, optionsHint);
  const currencyField = labelled(t("Currency"), currency, t("A code such as USD. Leave it empty for the usual one."));
  function draw() {
    optionsField.hidden = !type.value.endsWith("select");
    options.required = !optionsField.hidden && !optionsHint;
    currency.disabled = currencyField.hidden = type.value !== "currency";
  }
  type.addEventListener("change", draw);
  draw();
  const read = () =>
    withoutNulls({
      type: type.value,
      options: !optionsField.hidden && readOptions().length ? readOptions() : null,
      currency: (!currencyField.hidden && currency.value.toUpperCase()) || null,
    });
  return { type, typeField: labelled(t("Type"), type), extras: [optionsField, currencyField], read };
}

/**
 * Reads as the arguments of create_field.
 * @param {Schema | null} schema Null for a field of an object that is new too. Its rules are then kept, but not shown.
 * @param {Arguments} [given]
 * @returns {Part}
 */
export function newFieldPart(schema, given = {}) {
  const name = nameInput(given.name);
  const computed = schema || given.type === "rollup" ? COMPUTED_NAMES : { formula: COMPUTED_NAMES.formula };
  const kind = typePart({ ...TYPE_NAMES, ...computed }, given);
  const [flags, details] = [flagsPart(given), h(".stack")];
  /** @type {() => Arguments} */
  let readDetails;

  function draw() {
    const type = kind.type.value;
    const own = type === given.type ? given : undefined;
    const { default: initial, min, max, required_when, relation, op, field, filters } = own ?? {};
    const part =
      schema || type === "formula"
        ? detailsPart(schema ?? NO_SCHEMA, type, own && { ...own, computed_as: own.formula })
        : { content: null, read: () => ({ default: initial, min, max, required_when, relation, op, field, filters }) };
    flags.content.hidden = type in COMPUTED_NAMES;
    readDetails = part.read;
    fill(details, part.content);
  }

  kind.type.addEventListener("change", draw);
  draw();
  const isSet = (/** @type {[string, any]} */ [, value]) => value != null && value.length !== 0;
  return {
    content: [h(".form-pair", null, labelled(t("Name"), name), kind.typeField), kind.extras, flags.content, details],
    read: () => ({
      name: name.value,
      ...kind.read(),
      ...flags.read(),
      ...Object.fromEntries(Object.entries(readDetails()).filter(isSet)),
    }),
  };
}

/**
 * Reads as the arguments of update_field that the person has changed.
 * @param {Schema} schema
 * @param {Field} field
 * @param {Arguments} [given] Changes that are already proposed, and are shown in place of the field's own settings.
 */
export function fieldChangesPart(schema, field, given = {}) {
  const shown = { ...field, ...withoutNulls({ ...given, computed_as: given.formula }) };
  const name = nameInput(shown.name);
  const flags = flagsPart(shown);
  const details = detailsPart(schema, field.computed ?? field.type, shown);
  flags.content.hidden = Boolean(field.computed);
  return {
    content: [labelled(t("Name"), name), flags.content, details.content],
    read: changesOf(() => ({ name: name.value, ...flags.read(), ...details.read() })),
    name,
  };
}

/**
 * Reads as an object's name and description.
 * @param {Arguments} given
 * @returns {Part}
 */
export function namingPart(given) {
  const name = nameInput(given.name);
  const description = h("textarea", { rows: 2, dir: "auto", maxlength: 1000, value: given.description });
  return {
    content: [labelled(t("Name"), name), labelled(t("Description"), description)],
    read: () => ({ name: name.value, description: description.value }),
  };
}

/**
 * Reads as the arguments of create_object.
 * @param {Arguments} [given]
 * @returns {Part}
 */
export function newObjectPart(given = { fields: [{ name: t("Name"), type: "text" }] }) {
  const naming = namingPart(given);
  const options = { addLabel: t("Add a field"), ordered: true, boxed: true, least: 1 };
  const row = (/** @type {Arguments | undefined} */ field) => asRow(newFieldPart(null, field));
  const [fields, readFields] = rowList(t("Fields"), given.fields, row, options);
  return {
    content: [naming.content, labelled(t("Fields"), fields, t("The first field is each record's title."))],
    read: () => ({ ...naming.read(), description: naming.read().description || null, fields: readFields() }),
  };
}
