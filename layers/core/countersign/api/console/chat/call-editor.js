// Edit one call's arguments before approving it.

import { AUTONOMY } from "../agents/words.js";
import { h, userText } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { dialog, labelled } from "../lib/ui.js";
import { TYPE_NAMES } from "../workspace/values.js";
import { argumentName, inFormOrder } from "./words.js";

const FIXED = new Set(["object", "record", "file", "change"]);
const MAX_EDIT_BYTES = 4 * 1024 * 1024; // well inside what one request may carry
const CHOICES = { type: TYPE_NAMES, autonomy_mode: AUTONOMY };

function parsed(json) {
  try {
    return JSON.parse(json);
  } catch (error) {
    throw new Error(t("This is not valid JSON. {reason}", { reason: error.message }));
  }
}

/** A control for a value, and a function that reads it back. What is not touched comes back as it was. */
function control(value) {
  if (typeof value === "boolean") {
    const box = h("input", { type: "checkbox", checked: value });
    return [box, () => box.checked];
  }
  const isList = Array.isArray(value) && value.every((item) => typeof item === "string");
  const isJson = value !== null && typeof value === "object" && !isList;
  const text = isList ? value.join("\n") : isJson ? JSON.stringify(value, null, 2) : String(value ?? "");
  const rows = Math.min(text.split("\n").length + 1, 14);
  const multiline = isList || text.includes("\n");
  const input = h(multiline ? "textarea" : "input", { value: text, rows: multiline && rows, dir: isJson ? "ltr" : "auto" });
  input.setSelectionRange(0, 0); // or a long text would open at its end
  const read = () => {
    if (input.value === text) return value;
    if (isList) return input.value.split("\n").filter((line) => line.trim());
    return isJson ? parsed(input.value) : input.value || null;
  };
  return [input, read];
}

/** `choices` is [[value, text]]. A value that is not among them is edited as it was written. */
function choiceOrControl(value, choices) {
  if (!choices.some(([one]) => one === value)) return control(value);
  const select = h("select", { value }, choices.map(([one, text]) => h("option", { value: one }, text)));
  return [select, () => select.value];
}

function controls(keys, values, nameOf, choicesOf) {
  const entries = keys.map((key) => [key, ...choiceOrControl(values[key], choicesOf(key))]);
  return {
    fields: entries.map(([key, input]) => labelled(userText(nameOf(key)), input)),
    read: () => Object.fromEntries(entries.map(([key, , read]) => [key, read()])),
  };
}

export const isEditable = (write) => write.abridged || Object.keys(write.args).some((key) => !FIXED.has(key));

/** `save` gets the new arguments. If it fails, the form stays open with what was typed. */
export function editCall(write, fields, save) {
  const { values, ...rest } = write.args;
  const keys = inFormOrder(Object.keys(rest).filter((key) => !FIXED.has(key)));
  const own = controls(keys, rest, argumentName, (key) => Object.entries(CHOICES[key] ?? {}));
  const optionsOf = (name) => fields.find((field) => field.name === name)?.options?.map((option) => [option, option]) ?? [];
  const record = values && controls(Object.keys(values), values, (name) => name, optionsOf);
  const submit = async () => {
    const args = { ...write.args, ...own.read(), ...(record && { values: record.read() }) };
    if (new Blob([JSON.stringify(args)]).size > MAX_EDIT_BYTES) throw new Error(t("This edit is too large to send. Shorten it."));
    await save(args);
  };
  dialog(userText(write.label), [own.fields, record?.fields], { submit, submitLabel: t("Use this") });
}
