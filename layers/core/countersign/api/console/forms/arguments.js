// Controls for any tool's arguments, made from its JSON schema. An argument that is not touched comes back as it was.

import { argumentName, inFormOrder, spelledOut } from "../chat/words.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { labelled } from "../lib/ui.js";
import { flag, isSame, keeping, linesControl, rowList } from "./parts.js";
import { byKey } from "./records.js";
import { choiceName } from "./words.js";

/**
 * @typedef {import("./parts.js").Arguments} Arguments
 * @typedef {import("./parts.js").Control} Control
 * @typedef {Record<string, any>} Shape A JSON schema.
 * @typedef {object} Slot One value to edit.
 * @property {string} key The argument that it is, or is an item of.
 * @property {string} label
 * @property {Shape} shape
 * @property {any} value
 * @property {boolean} required
 * @property {Arguments} siblings The arguments that it stands among.
 * @typedef {object} Editor
 * @property {Record<string, Shape>} definitions The schema's `$defs`.
 * @property {(slot: Slot) => Control | null | undefined} special Gives a better control than the schema could.
 * @property {(key: string, siblings: Arguments) => boolean} isFixed Such an argument is kept, and not shown.
 */

/** @param {unknown} value */
function typeOf(value) {
  if (Array.isArray(value)) return "array";
  return value == null ? "string" : typeof value;
}

/**
 * The shape without references. Of several, it is the one that the value has.
 * @param {Editor} editor
 * @param {Shape | boolean | undefined} given
 * @param {unknown} value
 * @returns {Shape}
 */
function resolve(editor, given, value) {
  const { $ref, anyOf, oneOf, ...own } = typeof given === "object" ? given : /** @type {Shape} */ ({});
  if ($ref) return resolve(editor, { ...editor.definitions[$ref.split("/").pop()], ...own }, value);
  if (!anyOf && !oneOf) return { type: typeOf(value), ...own, ...("const" in own && { enum: [own.const] }) };
  /** @type {Shape[]} */
  const all = (anyOf ?? oneOf).map((/** @type {Shape} */ branch) => resolve(editor, branch, value));
  const branches = all.filter(({ type }) => type !== "null");
  const fitting = branches.filter(({ type }) => type.replace("integer", "number") === typeOf(value));
  const keys = typeOf(value) === "object" ? Object.keys(/** @type {object} */ (value)) : [];
  const holding = fitting.find(({ properties }) => !properties || keys.every((key) => key in properties));
  return { ...(holding ?? fitting[0] ?? branches[0]), ...own, nullable: branches.length < all.length };
}

/**
 * @param {Slot} slot
 * @param {[unknown, string][]} choices
 * @returns {Control}
 */
function oneOf({ shape, value, required }, choices) {
  const shown = value ?? shape.default;
  /** @type {[unknown, string][]} */
  const all = shown == null || shape.nullable ? [[null, "—"], ...choices] : choices;
  const option = (/** @type {[unknown, string]} */ [own, text]) =>
    h("option", { value: String(own ?? ""), selected: own === shown }, text);
  const list = h("select", { required: required && !shape.nullable }, all.map(option));
  return [list, () => all[list.selectedIndex][0]];
}

/**
 * @param {Slot} slot
 * @returns {Control}
 */
function scalar({ shape, value, required }) {
  const text = String(value ?? shape.default ?? "");
  const needed = required && !shape.nullable && value !== "";
  if (shape.type === "integer" || shape.type === "number") {
    const limits = { min: shape.minimum, max: shape.maximum, step: shape.type === "integer" ? 1 : "any" };
    const input = h("input", { type: "number", value: text, required: needed, ...limits });
    return [input, () => (input.value ? input.valueAsNumber : null)];
  }
  const multiline = text.includes("\n") || text.length > 80 || shape.maxLength > 200;
  const rows = multiline && Math.min(text.split("\n").length + 2, 14);
  const attributes = { value: text, rows, dir: "auto", maxlength: shape.maxLength, required: needed };
  const input = h(multiline ? "textarea" : "input", attributes);
  input.setSelectionRange(0, 0); // or a long text would open at its end
  return [input, () => input.value || null];
}

/**
 * @param {Editor} editor
 * @param {Slot} slot
 * @returns {Control}
 */
function list(editor, slot) {
  const { label, shape } = slot;
  const values = [slot.value ?? shape.default ?? []].flat();
  const item = (/** @type {unknown} */ value) => ({
    ...slot,
    shape: resolve(editor, shape.items, value === undefined ? values[0] : value),
    value,
    required: true,
  });
  const sample = item(undefined);
  const isText = sample.shape.type === "string" && !sample.shape.enum && !editor.special(sample);
  if (isText && values.every((value) => typeof value === "string" && !value.includes("\n"))) {
    return linesControl(values);
  }
  const options = { ordered: true, boxed: sample.shape.type === "object", least: shape.minItems, most: shape.maxItems };
  const [element, read] = rowList(label, values, (value) => controlOf(editor, item(value)), options);
  return [element, read];
}

/**
 * An object whose keys are free, as rows of a key and a value.
 * @param {Editor} editor
 * @param {Slot} slot
 * @returns {Control}
 */
function pairs(editor, slot) {
  /**
   * @param {[string, unknown]} [entry]
   * @returns {Control}
   */
  function row(entry) {
    const key = h("input", { value: entry?.[0], required: true, dir: "auto", "aria-label": t("Name") });
    const shape = resolve(editor, slot.shape.additionalProperties, entry?.[1]);
    const [element, read] = controlOf(editor, { ...slot, label: t("Value"), shape, value: entry?.[1], required: true });
    return [h(".form-pair", null, key, element), () => [key.value, read()]];
  }
  const [element, read] = rowList(slot.label, Object.entries(slot.value ?? {}), row);
  return [element, () => byKey(read())];
}

/**
 * One that is optional and absent is drawn only on request, since a shape may hold itself.
 * @param {Editor} editor
 * @param {Slot} slot
 * @returns {Control}
 */
function nested(editor, { label, shape, value, required }) {
  /**
   * @param {Arguments} given
   * @returns {Control}
   */
  function build(given = {}) {
    const { content, read } = argumentsPart(editor, shape, given);
    return [h(".stack", { role: "group" }, content), read];
  }
  if (required && !shape.nullable) return build(value);
  const [element, read] = rowList(label, value ? [value] : [], build, { boxed: true, most: 1 });
  return [element, () => read()[0] ?? null];
}

/**
 * @param {Editor} editor
 * @param {Slot} slot
 * @returns {Control}
 */
function plainControl(editor, slot) {
  const { key, shape } = slot;
  if (shape.enum) {
    const choices = shape.enum.map((/** @type {unknown} */ value) => [value, choiceName(key, value)]);
    return oneOf(slot, choices);
  }
  if (shape.type === "boolean") {
    return oneOf(slot, [
      [true, t("Yes")],
      [false, t("No")],
    ]);
  }
  if (shape.type === "array") return list(editor, slot);
  if (shape.type === "object") return shape.properties ? nested(editor, slot) : pairs(editor, slot);
  return scalar(slot);
}

/**
 * @param {Editor} editor
 * @param {Slot} slot
 * @returns {Control}
 */
function controlOf(editor, slot) {
  const control = editor.special(slot) ?? plainControl(editor, slot);
  control[0].ariaLabel ??= slot.label;
  return slot.value === undefined && slot.required ? control : keeping(control, slot.value);
}

/**
 * The arguments that are given or required come first, and the others are folded away.
 * @param {Editor} editor
 * @param {Shape} schema
 * @param {Arguments} args
 * @returns {import("./parts.js").Part}
 */
export function argumentsPart(editor, schema, args) {
  const properties = schema.properties ?? {};
  const keys = inFormOrder([...new Set([...Object.keys(properties), ...Object.keys(args)])]);

  /** @param {string} key */
  function entry(key) {
    const [label, value] = [argumentName(key) === key ? spelledOut(key) : argumentName(key), args[key]];
    const shape = resolve(editor, properties[key], value);
    const required = Boolean(schema.required?.includes(key));
    const isMain = required || (value != null && !isSame(value, shape.default));
    if (shape.type === "boolean" && !shape.nullable) {
      const [content, box] = flag(label, value ?? shape.default);
      return { key, isMain, content, read: () => box.checked };
    }
    const [element, read] = controlOf(editor, { key, label, shape, value, required, siblings: args });
    return {
      key,
      isMain,
      content: labelled(label, element),
      read: () => read() ?? (value === null ? null : undefined),
    };
  }

  const entries = keys.filter((key) => !editor.isFixed(key, args)).map(entry);
  const [main, more] = [true, false].map((isMain) =>
    entries.filter((one) => one.isMain === isMain).map(({ content }) => content),
  );
  const folded = h("details.field-rules", { open: !main.length }, h("summary", null, t("More settings")), more);
  return {
    content: [main, more.length > 0 && folded],
    read: () => ({ ...args, ...Object.fromEntries(entries.map(({ key, read }) => [key, read()])) }),
  };
}
