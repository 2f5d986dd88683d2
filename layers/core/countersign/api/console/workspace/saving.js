// Saving edits without overwriting what a colleague saved first.

import { announce, forgetKey, tool } from "../lib/api.js";
import { toastWithUndo } from "../lib/changes.js";
import { h, userText } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { schemaOf } from "../lib/schema.js";
import { dialog } from "../lib/ui.js";
import { withRequired } from "./required.js";
import { showValue } from "./values.js";

/**
 * @typedef {{name: string, type: string, slug?: string}} Field A field, or a to-one relation, whose type is "link".
 * @typedef {{field: Field, value: unknown, seen: unknown, shown?: string}} Edit `seen` is the value that the person started
 * from, and `shown` the title of the record that they linked.
 * @typedef {HTMLInputElement | HTMLSelectElement} Control
 * @typedef {{current: Record<string, unknown>, links: Record<string, {title: string}[]>}} Conflict
 */

const NOT_SAVED = t("Not saved: someone else changed this first.");

/**
 * @param {Field} field
 * @param {unknown} value
 */
const valueCell = (field, value) => h("td", null, showValue(field, value) ?? h("span.muted", null, t("Empty")));

/**
 * @param {Omit<Edit, "seen">} edit
 * @param {Conflict} conflict
 */
function clashRow({ field, value, shown }, { current, links }) {
  const [theirs, mine] = field.type === "link" ? [links[field.name][0]?.title, shown] : [current[field.name], value];
  const name = h("th", { scope: "row" }, userText(field.name));
  return h("tr", null, name, valueCell(field, theirs), valueCell(field, mine));
}

/**
 * Show both values of each edit that clashes, and let the person choose.
 * @param {Omit<Edit, "seen">[]} clashing
 * @param {Conflict} conflict
 * @param {boolean} hasOthers Whether the save may also have edits that do not clash.
 * @returns {Promise<"mine" | "theirs" | undefined>} Undefined if the dialog is dismissed.
 */
function choose(clashing, conflict, hasOthers) {
  const headings = [t("Theirs"), t("Mine")].map((text) => h("th", { scope: "col" }, text));
  const rows = clashing.map((edit) => clashRow(edit, conflict));
  const body = [
    h("p", null, t("It was changed after you opened it. Choose what to keep.")),
    h("table.conflict", null, h("thead", null, h("tr", null, h("td"), headings)), h("tbody", null, rows)),
    hasOthers && h("p.muted", null, t("Your other changes are saved with either choice.")),
  ];
  return new Promise((resolve) => {
    /** @type {"mine" | "theirs" | undefined} */
    let choice;
    const keepTheirs = () => {
      choice = "theirs";
      element.close();
    };
    const options = {
      submit: () => {
        choice = "mine";
      },
      submitLabel: t("Save mine"),
      alternative: h("button", { type: "button", onclick: keepTheirs }, t("Keep theirs")),
    };
    const element = dialog(t("Someone else changed this first"), body, options);
    element.addEventListener("close", () => resolve(choice));
  });
}

/**
 * The edits to send after a conflict. It throws if the person makes no choice, so that their editor stays open.
 * @param {Edit[]} edits
 * @param {Conflict} conflict
 * @returns {Promise<Edit[]>}
 */
async function settle(edits, conflict) {
  const { current } = conflict;
  const clashing = edits.filter(
    ({ field, value }) =>
      Object.hasOwn(current, field.name) && JSON.stringify(current[field.name]) !== JSON.stringify(value),
  );
  const choice = clashing.length ? await choose(clashing, conflict, edits.length > clashing.length) : "mine";
  if (!choice) throw new Error(NOT_SAVED);
  return edits
    .filter((edit) => choice === "mine" || !clashing.includes(edit))
    .map((edit) => (Object.hasOwn(current, edit.field.name) ? { ...edit, seen: current[edit.field.name] } : edit));
}

/**
 * The edits under their fields' present names, since a colleague may have renamed one while the form was open.
 * @template {{field: Field}} T
 * @param {{slug: string}} object
 * @param {T[]} edits
 * @returns {Promise<T[]>}
 */
export async function underPresentNames(object, edits) {
  const { fields } = await schemaOf(object.slug);
  return edits.map((edit) => {
    const { name } = fields.find(({ slug }) => slug === edit.field.slug) ?? edit.field;
    return { ...edit, field: { ...edit.field, name } };
  });
}

/**
 * Save the edits, asking the person about any that a colleague got to first, and for what they make required.
 * @param {{slug: string}} object
 * @param {{record: string}} record
 * @param {Edit[]} edits
 * @param {object} editor The same for every try of this save, which then keeps its idempotency key.
 */
export async function updateRecord(object, record, edits, editor) {
  /** @param {"value" | "seen"} key */
  const byName = (key) => Object.fromEntries(edits.map((edit) => [edit.field.name, edit[key] ?? null]));
  edits = await underPresentNames(object, edits);
  while (edits.length) {
    try {
      const args = { object: object.slug, record: record.record, values: byName("value"), expected: byName("seen") };
      const { change } = await tool("update_record", args, null, editor);
      if (change) return toastWithUndo(t("Saved"), change);
      break;
    } catch (error) {
      const { code, details } = /** @type {{code?: string, details: Conflict}} */ (error);
      // A conflict under a name that this page does not know, as after a rename, cannot be settled here.
      if (code === "edit_conflict" && edits.some(({ field }) => Object.hasOwn(details.current, field.name))) {
        edits = await settle(edits, details);
      } else if (code === "required_value") {
        edits = await withRequired(object, edits, /** @type {Error} */ (error));
      } else if (code === "idempotency_key_reused") {
        forgetKey(editor); // This is a further edit, which `expected` guards.
      } else {
        throw error;
      }
    }
  }
  announce("changed"); // Nothing was written, but the page may still show a value that a colleague has replaced.
}

/**
 * A value as the control shows it: a select shows its option's text.
 * @param {Control} control
 * @param {string} value
 */
function shown(control, value) {
  const options = control instanceof HTMLSelectElement ? [...control.options] : [];
  return options.find((option) => option.value === value)?.text ?? (value || null);
}

/**
 * Ask about the settings of a field, member or role that both this person and a colleague have changed. Keeping
 * theirs puts the control back, so that its form does not send it. It throws if the person makes no choice.
 * @param {{name: string, control: Control, seen: string, now: string}[]} settings
 */
export async function settleSettings(settings) {
  const clashing = settings.filter(({ control, seen, now }) => new Set([control.value, seen, now]).size === 3);
  if (!clashing.length) return;
  const edits = clashing.map(({ name, control }) => ({
    field: { name, type: "text" },
    value: shown(control, control.value),
  }));
  const current = Object.fromEntries(clashing.map(({ name, control, now }) => [name, shown(control, now)]));
  const choice = await choose(edits, { current, links: {} }, true);
  if (!choice) throw new Error(NOT_SAVED);
  if (choice === "theirs") for (const { control, seen } of clashing) control.value = seen;
}
