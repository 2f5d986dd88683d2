// #/erasures: the receipts, and a way to erase a record that has already been deleted.

import { get } from "../lib/api.js";
import { h, userText } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { actionButton, badge, dialog, empty, labelled, listTable, load, pageHeader, when } from "../lib/ui.js";
import { confirmErasure, outcomeOf, reference } from "../workspace/erase.js";

/**
 * @typedef {import("../workspace/erase.js").Outcome & {id: string, object: string, record: string,
 *   erased_by: string, created_at: string, objects_left: number}} Receipt
 * @typedef {{name: string, slug: string}} Named
 */

/**
 * @param {Named[]} objects
 * @param {() => void} onErased
 */
function chooseRecord(objects, onErased) {
  const choices = objects.map(({ name, slug }) => h("option", { value: slug }, name));
  const object = h("select", { required: true }, choices);
  const record = h("input", { required: true, dir: "auto" });
  const fields = [
    labelled(t("Object"), object),
    labelled(t("Record"), record, t("Its whole title, or its #number. It may be a deleted one.")),
  ];
  const submit = () => setTimeout(() => confirmErasure(object.value, record.value, onErased)); // once this has closed
  const options = { submit, submitLabel: t("Preview") };
  dialog(t("Erase a person"), fields, options);
}

/** @param {Receipt} receipt */
function row(receipt) {
  const named = () => [userText(receipt.object), " ", reference(receipt.record)];
  const details = () => h(".stack.erasure", null, h("p.muted", null, reference(receipt.id)), outcomeOf(receipt));
  return [
    named(),
    userText(receipt.erased_by),
    when(receipt.created_at),
    receipt.objects_left ? badge(t("Still clearing files"), "warning") : badge(t("Erased"), "accent"),
    actionButton("button.quiet.small", t("Receipt"), () => dialog(named(), details())),
  ];
}

async function allReceipts() {
  /** @type {Receipt[]} */
  const receipts = [];
  for (let cursor; cursor !== null; ) {
    const found = await get("/erasures", { cursor, limit: 200 });
    receipts.push(...found.items);
    cursor = found.next_cursor;
  }
  return receipts;
}

/** @param {{app: {objects: Named[]}}} context */
export function page({ app }) {
  const content = h(".stack");
  const refresh = load(content, async () => {
    const receipts = await allReceipts();
    const hint = t("Deleting a record keeps its history. Erasing removes the person from that too, for good.");
    if (!receipts.length) return empty("trash", t("Nobody has been erased"), hint);
    return listTable([t("Record"), t("Erased by"), t("When"), t("Status"), ""], receipts.map(row));
  });
  const erase = actionButton("button", [icon("alert"), t("Erase a person")], () => chooseRecord(app.objects, refresh));
  return [pageHeader(t("Erasures"), erase), content];
}
