// Small form controls that report each change.

import { h } from "./dom.js";

/** @typedef {[value: string, text: string]} Choice */

/**
 * @param {(Choice | {label: string, choices: Choice[]})[]} entries
 * @param {string} value
 * @param {(value: string) => void} onChange
 * @param {string} [label]
 * @returns {HTMLSelectElement}
 */
export function choice(entries, value, onChange, label) {
  const option = (/** @type {Choice} */ [own, text]) => h("option", { value: own }, text);
  const parts = entries.map((entry) =>
    Array.isArray(entry)
      ? option(entry)
      : entry.choices.length > 0 && h("optgroup", { label: entry.label }, entry.choices.map(option)),
  );
  const select = h("select", { value, "aria-label": label, onchange: () => onChange(select.value) }, parts);
  return select;
}

/**
 * @param {string} text
 * @param {boolean} checked
 * @param {(checked: boolean) => void} onChange
 */
export function tickBox(text, checked, onChange) {
  const box = h("input", { type: "checkbox", checked, onchange: () => onChange(box.checked) });
  return h("label.check", null, box, text);
}

/** @type {(name: string) => Choice} */
export const asChoice = (name) => [name, name];
