// The form that adds a field, or changes one.

import { tool } from "../lib/api.js";
import { toastWithUndo } from "../lib/changes.js";
import { fill, h, userText } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { previewPane } from "../lib/previewed.js";
import { schemaOf } from "../lib/schema.js";
import { dialog, labelled } from "../lib/ui.js";
import { formulaPart, rollupPart, rulesPart } from "./field-parts.js";
import { settleSettings } from "./saving.js";
import { TYPE_NAMES } from "./values.js";

/**
 * @typedef {import("../lib/schema.js").Field} Field
 * @typedef {import("../lib/schema.js").Schema} Schema
 * @typedef {Record<string, unknown>} Arguments
 */

export const REQUIRED = t("Required");
export const UNIQUE = t("Unique");
export const COMPUTED_NAMES = { formula: t("Formula"), rollup: t("Rollup") };

/**
 * Also returns what has been changed in it since it was drawn.
 * @param {Schema} schema
 * @param {string} kind
 * @param {Field} [field]
 */
function partFor(schema, kind, field) {
  const computed = { formula: formulaPart, rollup: rollupPart }[kind];
  const part = computed ? computed(schema, field) : rulesPart(schema, kind, field);
  const initial = computed && !field ? {} : part.read();
  const differs = (/** @type {[string, unknown]} */ [key, value]) =>
    JSON.stringify(value) !== JSON.stringify(initial[key]);
  return { content: part.content, changes: () => Object.fromEntries(Object.entries(part.read()).filter(differs)) };
}

/**
 * With no field, it adds one.
 * @param {{slug: string}} object
 * @param {Schema} schema
 * @param {Field} [field]
 */
export function fieldForm(object, schema, field) {
  const name = h("input", { required: true, value: field?.name, dir: "auto" });
  const options = h("textarea", { rows: 4, dir: "auto" });
  const optionsField = labelled(t("Options"), options, t("One on each line"));
  const kinds = Object.entries({ ...TYPE_NAMES, ...COMPUTED_NAMES }).map(([value, text]) =>
    h("option", { value }, text),
  );
  const type = h("select", { onchange: draw, value: field?.computed ?? field?.type ?? "text" }, kinds);
  const [required, unique] = [field?.required, field?.unique].map((checked) =>
    h("input", { type: "checkbox", checked }),
  );
  const flags = h(".actions", null, h("label.check", null, required, REQUIRED), h("label.check", null, unique, UNIQUE));
  const [details, pane] = [h(".stack"), previewPane()];
  /** @type {() => Arguments} */
  let detailChanges;

  function draw() {
    const part = partFor(schema, type.value, field);
    optionsField.hidden = !type.value.endsWith("select");
    flags.hidden = type.value in COMPUTED_NAMES;
    detailChanges = part.changes;
    fill(details, part.content);
  }

  /** @returns {Arguments} */
  const basics = () => ({
    name: name.value,
    ...(!flags.hidden && { required: required.checked, unique: unique.checked }),
  });

  /** @param {Field} old */
  async function edits(old) {
    if (name.value !== old.name) {
      const { fields, inactive_fields: inactive } = await schemaOf(object.slug);
      const now = [...fields, ...inactive].find(({ slug }) => slug === old.slug) ?? old;
      await settleSettings([{ name: t("Name"), control: name, seen: old.name, now: now.name }]);
    }
    return Object.fromEntries(
      Object.entries(basics()).filter(([key, value]) => value !== /** @type {Arguments} */ (old)[key]),
    );
  }

  function additions() {
    const lines = options.value.split("\n").filter((/** @type {string} */ line) => line.trim());
    return { ...basics(), type: type.value, options: optionsField.hidden ? null : lines };
  }

  async function submit() {
    const changes = { ...(field ? await edits(field) : additions()), ...detailChanges() };
    if (!Object.keys(changes).length) return true;
    const [toolName, args] = [
      field ? "update_field" : "create_field",
      { object: object.slug, field: field?.slug, ...changes },
    ];
    const reachesRecords = Object.keys(detailChanges()).length > 0;
    if (reachesRecords && !(await pane.wasShown(toolName, args))) return false;
    toastWithUndo(t("Saved"), (await tool(toolName, args, null, submit)).change);
    return true;
  }

  draw();
  const body = [
    labelled(t("Name"), name),
    !field && [labelled(t("Type"), type), optionsField],
    flags,
    details,
    pane.element,
  ];
  dialog(field ? userText(field.name) : t("New field"), body, /** @type {object} */ ({ submit }));
}
