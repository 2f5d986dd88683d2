// The parts of a field's form that depend on its type. Each reads as arguments of create_field or update_field.

import { conditionsControl, findNamed } from "../forms/parts.js";
import { CHOICES } from "../forms/words.js";
import { fill, h, userText } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { schemaOf } from "../lib/schema.js";
import { errorNote, labelled, loading } from "../lib/ui.js";
import { isNumeric, showValue, valueControl } from "./values.js";

/**
 * @typedef {import("../lib/schema.js").Field} Field
 * @typedef {import("../lib/schema.js").Schema} Schema
 * @typedef {{content: unknown, read: () => Record<string, unknown>}} Part
 */

/** @param {{type: string}} field */
const isDate = ({ type }) => type === "date" || type === "datetime";

/** @param {Field} field */
export function defaultInWords(field) {
  const value = field.type === "boolean" ? showValue(field, field.default) : [field.default].flat().join(t(", "));
  return t("Default: {value}", { value });
}

/** @param {[string, string][]} choices */
const select = (choices) =>
  h(
    "select",
    { required: true },
    choices.map(([value, text]) => h("option", { value }, text)),
  );

/** @param {{name: string}[]} things */
const byName = (things) => select(things.map(({ name }) => [name, name]));

/**
 * @param {string} title
 * @param {Field[]} fields
 * @param {import("../lib/schema.js").Filter[]} [filters]
 */
function conditions(title, fields, filters = []) {
  const [list, read] = conditionsControl(title, fields, filters);
  return { content: labelled(title, list), read };
}

/**
 * @param {Schema} schema
 * @param {Field} [field]
 * @returns {Part}
 */
export function formulaPart(schema, field) {
  const text = h("textarea.formula", {
    required: true,
    rows: 3,
    dir: "ltr",
    spellcheck: false,
    value: field?.computed_as,
  });
  /** @param {{name: string}} source */
  const inserter = ({ name }) => {
    const insert = () => {
      text.setRangeText(`{${name}}`, text.selectionStart, text.selectionEnd, "end");
      text.focus();
    };
    return h("button.badge", { type: "button", onclick: insert }, userText(name));
  };
  const sources = [...schema.fields, ...schema.relations.filter(({ many }) => !many)];
  const hint = t("Use + - * /, comparisons, and functions such as IF and ROUND. Press a field to insert it.");
  return {
    content: [
      labelled(t("Formula"), text, hint),
      h(".marks", null, sources.filter(({ name }) => name !== field?.name).map(inserter)),
    ],
    read: () => ({ formula: text.value }),
  };
}

/**
 * Of a rollup that exists, only the conditions can change.
 * @param {Schema} schema
 * @param {Field & {op?: string, field?: string}} [field] One that is only proposed has no slug.
 * @returns {Part}
 */
export function rollupPart(schema, field) {
  if (field && !findNamed(schema.relations, field.relation ?? "")) {
    // Its relation is turned off, or is made by the same card.
    const { relation, op, field: measured, filters } = field;
    return { content: null, read: () => ({ relation, op, field: measured, filters }) };
  }
  if (!schema.relations.length) {
    return {
      content: h(".note.warning", null, t("A rollup needs a relation, and this object has none.")),
      read: () => ({}),
    };
  }
  const relation = byName(schema.relations);
  const op = select(Object.entries(CHOICES.op));
  const [measure, where] = [h("div"), h("div")];
  /** @type {Field[]} */
  let farFields = [];
  /** @type {() => unknown} */
  let readFilters = () => field?.filters ?? [];
  const usual = schema.relations.find(({ many }) => many) ?? schema.relations[0];
  relation.value = (findNamed(schema.relations, field?.relation ?? "") ?? usual).name;
  op.value = field?.op ?? "count";

  function drawMeasure() {
    const fit = farFields.filter((far) => isNumeric(far) || (isDate(far) && ["min", "max"].includes(op.value)));
    const list = byName(fit);
    list.value = findNamed(fit, field?.field ?? "")?.name ?? list.value;
    fill(measure, op.value !== "count" && labelled(t("Field"), list));
  }

  async function drawFar() {
    const far = schema.relations.find(({ name }) => name === relation.value);
    if (!far) return;
    fill(where, loading());
    const { fields } = await schemaOf(far.object);
    if (far.name !== relation.value) return;
    const list = conditions(t("Only linked records where"), fields, field?.filters);
    [farFields, readFilters] = [fields, list.read];
    fill(where, list.content);
    drawMeasure();
  }

  const load = () => drawFar().catch((error) => fill(where, errorNote(error)));
  relation.addEventListener("change", load);
  op.addEventListener("change", drawMeasure);
  load();
  if (field?.slug)
    return { content: [h("p", null, userText(field.computed_as)), where], read: () => ({ filters: readFilters() }) };
  return {
    content: [labelled(t("Relation"), relation), labelled(t("Figure"), op), measure, where],
    read: () => ({
      relation: relation.value,
      op: op.value,
      field: measure.querySelector("select")?.value,
      filters: readFilters(),
    }),
  };
}

/**
 * A default, a range and the conditions under which a value is required. An empty one removes the rule.
 * @param {Schema} schema
 * @param {string} type
 * @param {Field} [field]
 * @returns {Part}
 */
export function rulesPart(schema, type, field) {
  const typedAsText = isDate({ type }) || (type.endsWith("select") && !field?.slug);
  /** @type {(name: string, value: unknown, as: string) => ReturnType<typeof valueControl>} */
  const control = (name, value, as) => valueControl({ ...field, name, type: as }, value);
  const [initial, readDefault] = control(t("Default"), field?.default, typedAsText ? "text" : type);
  const hasRange = isNumeric({ type }) || isDate({ type });
  const [least, readLeast] = control(t("Minimum"), field?.min, hasRange ? type : "text");
  const [most, readMost] = control(t("Maximum"), field?.max, hasRange ? type : "text");
  const others = schema.fields.filter(
    (other) => !other.computed && other.name !== field?.name && (!field?.slug || other.slug !== field.slug),
  );
  const when = conditions(t("Required when"), others, field?.required_when);
  const open = [field?.default, field?.min, field?.max, field?.required_when?.[0]].some((rule) => rule != null);
  return {
    content: h(
      "details.field-rules",
      { open },
      h("summary", null, t("Default and rules")),
      labelled(t("Default"), initial, isDate({ type }) && t("A date, or a day such as today or in 30 days")),
      hasRange && [labelled(t("Minimum"), least), labelled(t("Maximum"), most)],
      others.length > 0 && when.content,
    ),
    read: () => ({
      default: readDefault() ?? "",
      min: readLeast() ?? "",
      max: readMost() ?? "",
      required_when: when.read(),
    }),
  };
}
