// The forms that add a field, and change one's settings, options or type.

import { fieldChangesPart, newFieldPart, typePart } from "../forms/field.js";
import { optionsPart } from "../forms/options.js";
import { isSame } from "../forms/parts.js";
import { userText } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { previewedForm } from "../lib/previewed.js";
import { schemaOf } from "../lib/schema.js";
import { settleSettings } from "./saving.js";
import { TYPE_NAMES } from "./values.js";

/**
 * @typedef {import("../lib/schema.js").Field} Field
 * @typedef {import("../lib/schema.js").Schema} Schema
 */

/**
 * @param {{slug: string}} object
 * @param {Schema} schema
 */
export function newFieldForm(object, schema) {
  previewedForm(t("New field"), "create_field", newFieldPart(schema), { target: { object: object.slug } });
}

/**
 * @param {{slug: string}} object
 * @param {Schema} schema
 * @param {Field} field
 */
export function fieldForm(object, schema, field) {
  const part = fieldChangesPart(schema, field);
  let settled = field.name;

  /** Ask once about each name that a colleague gives the field meanwhile. */
  async function prepare() {
    if (part.name.value === field.name) return;
    const { fields, inactive_fields: inactive } = await schemaOf(object.slug);
    const now = [...fields, ...inactive].find(({ slug }) => slug === field.slug) ?? field;
    if (now.name === settled) return;
    await settleSettings([{ name: t("Name"), control: part.name, seen: field.name, now: now.name }]);
    settled = now.name;
  }

  const target = { object: object.slug, field: field.slug };
  previewedForm(userText(field.name), "update_field", part, { target, prepare });
}

/**
 * @param {{slug: string}} object
 * @param {Field} field
 */
export function optionsForm(object, field) {
  const title = t("Options of {name}", { name: field.name });
  const target = { object: object.slug, field: field.slug };
  previewedForm(title, "update_field_options", optionsPart(field.options ?? []), { target });
}

/**
 * @param {{slug: string}} object
 * @param {Field} field
 */
export function typeForm(object, field) {
  const kind = typePart(TYPE_NAMES, field, t("Leave this empty to take them from the values."));
  const initial = kind.read();
  const part = {
    content: [kind.typeField, kind.extras],
    read: () => (isSame(kind.read(), initial) ? {} : kind.read()),
  };
  const options = { target: { object: object.slug, field: field.slug }, tone: "danger" };
  previewedForm(t("Change the type of {name}", { name: field.name }), "change_field_type", part, options);
}
