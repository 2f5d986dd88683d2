// Assigning or updating the selected records. The write is previewed first, and can be undone as one.

import { asChoice, choice } from "../lib/controls.js";
import { fill, h } from "../lib/dom.js";
import { t, tn } from "../lib/i18n.js";
import { previewedForm } from "../lib/previewed.js";
import { actionButton, labelled } from "../lib/ui.js";
import { isWritable } from "./columns.js";
import { valueControl } from "./values.js";

/**
 * @typedef {import("./toolbar.js").Shown} Shown
 * @typedef {{title: string, name: string, body: unknown, read: () => import("../forms/parts.js").Arguments}} BulkForm
 */

/** @returns {BulkForm} */
function assigning() {
  const [control, read] = valueControl({ type: "member", name: t("Owner") });
  control.required = true;
  const body = labelled(t("Owner"), control);
  return { title: t("Assign"), name: "bulk_assign_records", body, read: () => ({ owner: read() }) };
}

/** The title cannot be changed in bulk. @param {Shown} shown */
const settable = ({ schema }) => schema.fields.slice(1).filter((field) => isWritable(field) && field.type !== "file");

/** @type {(shown: Shown) => BulkForm} */
function updating(shown) {
  const fields = settable(shown);
  const holder = h("div");
  /** @type {() => unknown} */
  let readValue;
  const names = fields.map(({ name }) => asChoice(name));
  const select = choice(names, fields[0].name, drawValue);
  function drawValue() {
    const field = fields[select.selectedIndex];
    const [control, read] = valueControl({ ...field, name: t("Value") });
    control.required = field.required;
    readValue = read;
    fill(holder, labelled(t("Value"), control, !field.required && t("Leave it empty to clear the field.")));
  }
  drawValue();
  return {
    title: t("Update"),
    name: "bulk_update_records",
    body: [labelled(t("Field"), select), holder],
    read: () => ({ values: { [select.value]: readValue() } }),
  };
}

/**
 * @param {() => Shown} shown
 * @param {Set<string>} selected
 * @param {() => void} clear
 */
export function bulkBar(shown, selected, clear) {
  /** @param {BulkForm} form */
  function open({ title, name, body, read }) {
    const content = [h("p.muted", null, count.textContent), body];
    const target = { object: shown().object.slug, records: [...selected] };
    previewedForm(title, name, { content, read }, { target, onSaved: clear });
  }

  const count = h("strong", { role: "status" });
  const update = actionButton("button.small", t("Update"), () => open(updating(shown())));
  const element = h(
    ".actions.bulk-bar",
    { hidden: true },
    count,
    actionButton("button.small", t("Assign"), () => open(assigning())),
    update,
    actionButton("button.quiet.small", t("Clear the selection"), clear),
  );

  function draw() {
    element.hidden = !selected.size;
    update.hidden = !settable(shown()).length;
    count.textContent = tn("{count} record selected", "{count} records selected", selected.size);
  }

  return { element, draw };
}
