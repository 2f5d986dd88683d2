// Asking for what an edit has made required, such as the reason for a lost deal.

import { h, userText } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { schemaOf } from "../lib/schema.js";
import { dialog, labelled } from "../lib/ui.js";
import { valueControl } from "./values.js";

/** @typedef {import("./saving.js").Edit} Edit */

/**
 * The edits with those that they need. It throws the refusal if the person cannot, or does not, give them.
 * @param {{slug: string}} object
 * @param {Edit[]} edits
 * @param {{message: string, details?: {fields?: string[]}}} refusal
 * @returns {Promise<Edit[]>}
 */
export async function withRequired(object, edits, refusal) {
  const wanted = (refusal.details?.fields ?? []).filter((name) => !edits.some(({ field }) => field.name === name));
  const { fields } = await schemaOf(object.slug);
  const parts = fields
    .filter((field) => wanted.includes(field.name) && !field.read_only)
    .map((field) => {
      const [control, read] = valueControl(field, null);
      return { field, control: Object.assign(control, { required: true }), read };
    });
  if (!parts.length) throw refusal;
  return new Promise((resolve, reject) => {
    const submit = () => resolve([...edits, ...parts.map(({ field, read }) => ({ field, value: read(), seen: null }))]);
    const body = [
      h("p", null, refusal.message),
      parts.map(({ field, control }) => labelled(userText(field.name), control)),
    ];
    const options = { submit, submitLabel: t("Save") };
    dialog(t("One more thing is needed"), body, options).addEventListener("close", () => reject(refusal));
  });
}
