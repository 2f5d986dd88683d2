// Editing any column of one record: a field, a link or its owner. Each has its own tool.

import { announce, tool } from "../lib/api.js";
import { toastWithUndo } from "../lib/changes.js";
import { t } from "../lib/i18n.js";
import { isOwner, valueIn } from "./columns.js";
import { pickedLabels } from "./pickers.js";
import { updateRecord } from "./saving.js";
import { valueControl } from "./values.js";

/**
 * @typedef {import("./columns.js").Column} Column
 * @typedef {{field: Column, value: any, seen: any, shown?: string}} Edit Links are lists of references.
 */

/**
 * A control for the column, and a function that gives its edit, or null if the person has changed nothing.
 * @param {Column} field
 * @param {import("./columns.js").Row} [row]
 * @returns {{control: any, edit: () => Edit | null}}
 */
export function columnControl(field, row) {
  const value = row && valueIn(field, row);
  const [control, read, isTouched] = valueControl(field, value);
  const asSent = () => (field.type === "link" ? [read() ?? []].flat() : read());
  const seen = field.type === "link" ? asSent() : value;
  return {
    control,
    edit: () => (isTouched() ? { field, value: asSent(), seen, shown: pickedLabels(control)?.[0] } : null),
  };
}

/**
 * A to-many link gains and loses only what the person touched, so links that they did not see stay.
 * @type {(edit: Edit) => [string, object]}
 */
function ownCall({ field, value, seen }) {
  if (isOwner(field)) {
    if (!value) throw new Error(t("Choose an owner."));
    return ["bulk_assign_records", { owner: value }];
  }
  /** @type {(these: string[], those: string[]) => string[]} */
  const without = (these, those) => these.filter((name) => !those.includes(name));
  return ["link_records", { relation: field.name, add: without(value, seen), remove: without(seen, value) }];
}

/**
 * The owner changes last, since the person may then lose the right to change the record.
 * @param {{slug: string}} object
 * @param {{record: string}} row
 * @param {Edit[]} edits
 * @param {object} editor The same for every try of this save.
 */
export async function saveEdits(object, { record }, edits, editor) {
  const apart = [...edits.filter(({ field }) => field.many), ...edits.filter(({ field }) => isOwner(field))];
  const calls = apart.map(ownCall);
  const together = edits.filter((edit) => !apart.includes(edit));
  if (together.length) await updateRecord(object, { record }, together, editor);
  for (const [name, args] of calls) {
    // Neither tool changes anything when it is repeated, so a second try needs no key of its own.
    const named = name === "link_records" ? { record } : { records: [record] };
    const { change } = await tool(name, { object: object.slug, ...named, ...args });
    if (change) toastWithUndo(t("Saved"), change);
    else announce("changed");
  }
}
