// A view that only its maker sees. Anyone who may read an object can keep some.

import { columnsOf, conditionList } from "../approvals/conditions.js";
import { tool } from "../lib/api.js";
import { confirmThenCall } from "../lib/changes.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { actionButton, dialog, labelled } from "../lib/ui.js";

/**
 * @param {string} slug
 * @param {{field: string, direction: string} | null} sort
 */
async function viewForm(slug, sort) {
  const name = h("input", { required: true, dir: "auto" });
  const conditions = conditionList(await columnsOf(slug), [], () => {});
  const add = () => conditions.add().querySelector("select")?.focus();
  const submit = async () => {
    const view = { name: name.value.trim(), filters: conditions.read(), sort: sort ? [sort] : [], personal: true };
    const { held } = await tool("create_view", { object: slug, ...view }, null, submit);
    if (!held) location.hash = `#/objects/${slug}/views/${encodeURIComponent(view.name)}`;
  };
  const body = [
    labelled(t("Name"), name, t("Only you see it. It keeps the table's present sort.")),
    conditions.element,
    h(".actions", null, actionButton("button.small", [icon("plus"), t("Add a condition")], add)),
  ];
  const options = { submit, submitLabel: t("Save"), kind: "wide" };
  dialog(t("New personal view"), body, options);
}

/**
 * The button beside an object's tabs. It deletes the open view if that is personal, and otherwise makes one.
 * @param {string} slug
 * @param {{name: string, personal: boolean} | undefined} view
 * @param {{sort: {field: string, direction: string} | null}} table
 */
export function personalViewButton(slug, view, table) {
  if (!view?.personal) {
    return actionButton("button.quiet.small", [icon("plus"), t("Personal view")], () => viewForm(slug, table.sort));
  }
  const onDone = () => {
    location.hash = `#/objects/${slug}`;
  };
  const options = { submitLabel: t("Delete"), tone: "danger", onDone };
  const remove = () => confirmThenCall("delete_view", { object: slug, view: view.name }, options);
  return actionButton("button.quiet.small", [icon("trash"), t("Delete this view")], remove);
}
