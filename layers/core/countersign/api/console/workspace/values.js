// How a field's value is shown and typed. The server parses and checks whatever is typed.

import { h, userText } from "../lib/dom.js";
import { downloadButton } from "../lib/files.js";
import { formatMoment, formatMoney, locale, t, tc } from "../lib/i18n.js";
import { fileControl } from "./file-control.js";
import { picker } from "./pickers.js";

export const TYPE_NAMES = {
  text: t("Text"),
  long_text: t("Long text"),
  number: t("Number"),
  currency: tc("type of field", "Currency"),
  percent: t("Percent"),
  boolean: t("Yes or no"),
  date: t("Date"),
  datetime: t("Date and time"),
  select: t("Select"),
  multi_select: t("Multi-select"),
  email: tc("type of field", "Email"),
  phone: t("Phone"),
  url: t("Web address"),
  file: t("File"),
};
export const SYSTEM_NAMES = {
  Owner: t("Owner"),
  "Created by": t("Created by"),
  "Updated by": t("Updated by"),
  "Created at": t("Created at"),
  "Updated at": t("Updated at"),
};
const TONES = ["info", "warning", "violet", "accent", "rose"];

export const isNumeric = (field) => ["number", "currency", "percent"].includes(field.type);

export const optionBadge = (field, name) =>
  h(`span.badge.${TONES[Math.max(field.options.indexOf(name), 0) % TONES.length]}`, null, userText(name));

const DECIMAL = /^-?\d+(\.\d+)?$/;
const OFFSET = /(Z|[+-]\d\d:\d\d(:\d\d)?)$/;
const BAD_DATE = t("Enter a whole, real date with a four-digit year.");
const BAD_MOMENT = t("Enter a whole, real date and time with a four-digit year.");

export function showValue(field, value) {
  if (value == null) return null;
  const ltr = (...content) => h("bdi", { dir: "ltr" }, content);
  if (isNumeric(field) && !DECIMAL.test(value)) return userText(value); // It is as it was typed, and not yet read.
  switch (field.type) {
    case "select":
    case "multi_select":
      return [value].flat().map((name) => optionBadge(field, name));
    case "boolean":
      return value ? t("Yes") : t("No");
    case "currency":
      return ltr(formatMoney(value, field.currency));
    case "percent":
      return ltr(`${value}%`);
    case "date":
      return userText(new Intl.DateTimeFormat(locale, { dateStyle: "medium", timeZone: "UTC" }).format(new Date(value)));
    case "datetime": {
      const style = value.slice(17, 19) === "00" ? "short" : "medium";
      return userText(OFFSET.test(value) ? formatMoment(value, style) : formatMoment(`${value}Z`, style, "UTC"));
    }
    case "file":
      return downloadButton(value);
    case "number":
    case "phone":
    case "email":
    case "url":
      return ltr(value);
    default:
      return userText(value);
  }
}

/** A colleague may have added an option since the field was loaded, and the value must not lose it. */
const optionsWith = (field, value) => [...new Set([...field.options, ...[value ?? []].flat()])];

/** `choices` is [[value, text]]. */
function oneOf(choices, value) {
  const options = choices.map(([own, text]) => h("option", { value: String(own), selected: own === value }, text));
  const select = h("select", null, h("option", { value: "" }, "—"), options);
  return [select, () => choices[select.selectedIndex - 1]?.[0] ?? null];
}

/** Tick boxes, because one plain click or arrow key in a list box drops every other choice. */
function severalOf(names, value) {
  const boxes = names.map((name) => h("input", { type: "checkbox", value: name, checked: value?.includes(name) }));
  const group = h(".choices", { role: "group", tabindex: -1 }, boxes.map((box) => h("label.check", null, box, userText(box.value))));
  const ticked = () => boxes.filter((box) => box.checked).map((box) => box.value);
  return [group, () => (ticked().length ? ticked() : null)];
}

/** The browser gives an impossible or unfinished date as empty, and takes the year 27 at its word. */
function dateInput(attributes, complaint) {
  const input = h("input", { ...attributes, oninput: check, onkeyup: check, onblur: check });
  const initial = input.value;
  function check() {
    const bad = input.validity.badInput || (input.value !== initial && !/^([1-9]\d{3}-|$)/.test(input.value));
    input.setCustomValidity(bad ? complaint : "");
    return !bad;
  }
  const read = () => {
    if (!check()) throw new Error(complaint);
    return input.value || null;
  };
  return [input, read];
}

/** The server gives the user's own time. An hour that the clocks repeat is told apart only by its offset, so an
 * edit within the hour keeps that. */
function momentInput(value) {
  const [input, read] = dateInput({ type: "datetime-local", step: 1, value: value?.slice(0, 19) }, BAD_MOMENT);
  const offset = value?.match(/[+-]\d\d:\d\d$/)?.[0];
  return [input, () => (offset && read()?.startsWith(value.slice(0, 13)) ? read() + offset : read())];
}

function controlOf(field, value) {
  switch (field.type) {
    case "select":
      return oneOf(optionsWith(field, value).map((name) => [name, name]), value);
    case "multi_select":
      return severalOf(optionsWith(field, value), value);
    case "boolean":
      return oneOf([true, false].map((truth) => [truth, showValue(field, truth)]), value);
    case "date":
      return dateInput({ type: "date", value }, BAD_DATE);
    case "datetime":
      return momentInput(value);
    case "file":
      return fileControl(field, value);
    case "member":
    case "link":
      return picker(field, value);
    default: {
      const multiline = field.type === "long_text" || /[\r\n]/.test(value); // an input would drop the line breaks
      const control = h(multiline ? "textarea" : "input", { value, rows: multiline && 4, dir: "auto" });
      return [control, () => control.value || null];
    }
  }
}

/** A control for the field, a function that reads it, and one that says whether the person has changed it. Both
 * throw if what is typed is no value at all. */
export function valueControl(field, value) {
  const [control, read] = controlOf(field, value);
  const initial = JSON.stringify(read());
  control.ariaLabel = field.name;
  return [control, read, () => JSON.stringify(read()) !== initial];
}
