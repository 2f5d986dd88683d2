// Conditions on records, as rows of controls. A row that is not touched is saved just as it came.

import { fill, h, userText } from "../lib/dom.js";
import { t, tc } from "../lib/i18n.js";
import { schemaOf } from "../lib/schema.js";
import { iconButton } from "../lib/ui.js";
import { isNumeric, SYSTEM_NAMES, valueControl } from "../workspace/values.js";

/**
 * @typedef {{field: string, op: string, value?: unknown}} Filter
 * @typedef {{name: string, type: string, title?: string, options?: string[], object?: string}} Column
 * @typedef {{element: HTMLElement, read: () => Filter}} Row
 */

/** @type {Record<string, string>} */
const OPERATORS = {
  eq: tc("condition", "is"),
  ne: tc("condition", "is not"),
  gt: tc("condition", "is more than"),
  gte: tc("condition", "is at least"),
  lt: tc("condition", "is less than"),
  lte: tc("condition", "is at most"),
  between: tc("condition", "is between"),
  in: tc("condition", "is one of"),
  not_in: tc("condition", "is none of"),
  contains: tc("condition", "contains"),
  starts_with: tc("condition", "starts with"),
  empty: tc("condition", "is empty"),
  not_empty: tc("condition", "is not empty"),
};
/** @type {Record<string, string>} */
const DATE_OPERATORS = {
  ...OPERATORS,
  gt: tc("condition", "is after"),
  gte: tc("condition", "is on or after"),
  lt: tc("condition", "is before"),
  lte: tc("condition", "is on or before"),
};
const EQUALITY = ["eq", "ne", "in", "not_in", "empty", "not_empty"];
const RANGES = ["gt", "gte", "lt", "lte", "between"];
const DAY = /^\d{4}-\d\d-\d\d$/;

/** @param {Column} column */
const isDate = ({ type }) => type === "date" || type === "datetime";

/** @param {Column} column */
function operatorsOf(column) {
  if (column.type === "boolean") return ["eq", "ne", "empty", "not_empty"];
  if (column.type === "file") return ["not_empty", "empty", "contains", "starts_with"];
  if (column.options || column.type === "member") return EQUALITY;
  if (isNumeric(column) || isDate(column)) return [...RANGES, ...EQUALITY];
  return [...EQUALITY, "contains", "starts_with"];
}

/**
 * What a condition on this object can test: its fields, its relations, and the fields of the records that they link.
 * @param {string} object
 * @returns {Promise<Column[]>}
 */
export async function columnsOf(object) {
  const schema = await schemaOf(object);
  const systemNames = /** @type {Record<string, string>} */ (SYSTEM_NAMES);
  const system = schema.system_fields.map((field) => ({
    name: field.name,
    type: isDate(field) ? field.type : "member",
    title: systemNames[field.name],
  }));
  const linked = schema.relations.map(async ({ name, object: far }) => {
    const { fields } = await schemaOf(far);
    const title = (/** @type {Column} */ field) => t("{relation}: {field}", { relation: name, field: field.name });
    return [
      { name, type: "link", object: far },
      ...fields.map((field) => ({ ...field, name: `${name}.${field.name}`, title: title(field) })),
    ];
  });
  const unhidden = system.filter(({ name }) => !schema.fields.some((field) => field.name === name));
  return [...schema.fields, ...unhidden, ...(await Promise.all(linked)).flat()];
}

/**
 * A control for one value. A date such as "today" is edited as it was written.
 * @param {Column} column
 * @param {unknown} value
 * @param {boolean} [many] For a picker, which can hold several.
 * @returns {[HTMLElement, () => unknown]}
 */
function oneValue(column, value, many = false) {
  let type = column.options ? "select" : column.type;
  if (isDate(column)) type = value == null || DAY.test(String(value)) ? "date" : "text";
  if (type === "long_text" || type === "file") type = "text";
  const [control, read] = valueControl({ ...column, type, many, in_condition: true, name: t("Value") }, value);
  Object.assign(control, { required: true, placeholder: t("Value") });
  return [control, read];
}

/**
 * The controls for what the operator compares with, and a function that reads them.
 * @param {Column} column
 * @param {string} op
 * @param {unknown} value
 * @returns {[unknown, () => unknown]}
 */
function operand(column, op, value) {
  const list = value == null ? [] : [value].flat();
  if (op === "empty" || op === "not_empty") return [null, () => null];
  if (op === "between") {
    const ends = [0, 1].map((end) => oneValue(column, list[end]));
    return [ends.map(([control]) => control), () => ends.map(([, read]) => read())];
  }
  if (column.type === "link" && !EQUALITY.includes(op)) return oneValue({ name: column.name, type: "text" }, list[0]);
  if (op !== "in" && op !== "not_in") return oneValue(column, list[0]);
  if (column.type === "member" || column.type === "link") return oneValue(column, list, true);
  if (column.options) {
    const [group, read] = valueControl({ ...column, type: "multi_select", name: t("Value") }, list);
    return [group, read];
  }
  const attributes = { required: true, rows: 3, dir: "auto", placeholder: t("One value on each line") };
  const lines = h("textarea", { ...attributes, value: list.join("\n"), "aria-label": t("Value") });
  return [lines, () => lines.value.split("\n").filter((/** @type {string} */ line) => line.trim())];
}

/**
 * @param {Column[]} columns
 * @param {Filter} [given]
 * @returns {Row}
 */
function editableRow(columns, given) {
  const options = columns.map(({ name, title }) => h("option", { value: name }, title ?? name));
  const field = h("select", { value: given?.field ?? columns[0].name, "aria-label": t("Field") }, options);
  const operator = h("select", { "aria-label": t("Comparison") });
  const holder = h(".operand");
  /** @type {() => unknown} */
  let readValue;
  let touched = !given;

  /** @param {unknown} value */
  function drawOperand(value) {
    const [controls, read] = operand(columns[field.selectedIndex], operator.value, value);
    readValue = read;
    fill(holder, controls);
  }

  /** @param {Filter} [filter] */
  function drawOperator(filter) {
    const column = columns[field.selectedIndex];
    const words = isDate(column) ? DATE_OPERATORS : OPERATORS;
    const offered = new Set([...operatorsOf(column), ...(filter ? [filter.op] : [])]);
    fill(
      operator,
      [...offered].map((op) => h("option", { value: op, selected: op === filter?.op }, words[op])),
    );
    drawOperand(filter?.value);
  }

  field.addEventListener("change", () => drawOperator());
  operator.addEventListener("change", () => drawOperand(readValue()));
  drawOperator(given);
  const touch = () => {
    touched = true;
  };
  return {
    element: h(".condition", { oninput: touch, onchange: touch }, field, operator, holder),
    read: () => (given && !touched ? given : { field: field.value, op: operator.value, value: readValue() }),
  };
}

/**
 * @param {Filter} filter
 * @param {(value: unknown) => unknown} [show] Draws one of its values.
 * @returns {unknown[]}
 */
export function conditionInWords({ field, op, value }, show = userText) {
  const values = value == null ? [] : [value].flat();
  const listed = (/** @type {unknown[]} */ parts) =>
    parts.map((part, index) => [index > 0 && (op === "between" ? " – " : t(", ")), part]);
  const name = Object.entries(SYSTEM_NAMES).find(([english]) => english === field)?.[1] ?? field;
  if (op in OPERATORS) return [userText(name), " ", OPERATORS[op], " ", listed(values.map((one) => show(one)))];
  const names = { relation: field };
  const some = op === "some" ? t("{relation} has a record", names) : t("{relation} has no record", names);
  return [
    some,
    values.length > 0 && [" (", listed(/** @type {Filter[]} */ (values).map((inner) => conditionInWords(inner))), ")"],
  ];
}

/**
 * A rule's conditions in the page's language, one on each line.
 * @param {{filters: Filter[], match: string}} rule
 */
export const conditionsInWords = ({ filters, match }) => [
  filters.length > 1 && h("small.muted", null, match === "all" ? t("All of them") : t("Any one of them")),
  filters.map((filter) => h("p", null, conditionInWords(filter))),
];

/**
 * A condition that the form has no controls for. It can only be kept or removed.
 * @param {Filter} given
 * @returns {Row}
 */
function keptRow(given) {
  const note = h("small.muted", null, t("This condition cannot be edited here, and is kept as it is."));
  return {
    element: h(".condition", null, h(".note.kept", null, h("span", null, conditionInWords(given)), note)),
    read: () => given,
  };
}

/**
 * @param {Column[]} columns
 * @param {Filter[]} filters
 * @param {(count: number) => void} onCount Told the number of conditions, now and whenever it changes.
 */
export function conditionList(columns, filters, onCount) {
  /** @type {Set<Row>} */
  const rows = new Set();
  const element = h(".stack");

  /** @param {Filter} [filter] */
  function add(filter) {
    const editable = !filter || (filter.op in OPERATORS && columns.some(({ name }) => name === filter.field));
    const row = editable ? editableRow(columns, filter) : keptRow(filter);
    const remove = () => {
      rows.delete(row);
      row.element.remove();
      onCount(rows.size);
    };
    row.element.append(iconButton("close", t("Remove this condition"), remove));
    element.append(row.element);
    rows.add(row);
    onCount(rows.size);
    return row.element;
  }

  for (const filter of filters) add(filter);
  onCount(rows.size);
  return { element, add, read: () => [...rows].map((row) => row.read()) };
}
