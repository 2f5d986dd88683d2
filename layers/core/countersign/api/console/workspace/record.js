// The form of one record.

import { preview, tool } from "../lib/api.js";
import { toastWithUndo } from "../lib/changes.js";
import { fill, h, userText } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { dialog, labelled } from "../lib/ui.js";
import { FIELD_LEVELS } from "../people/words.js";
import { allColumns, headingOf, isOwner, titleOf } from "./columns.js";
import { columnControl, saveEdits } from "./edits.js";
import { defaultInWords } from "./field-parts.js";
import { underPresentNames } from "./saving.js";

function hintOf(field, record) {
  if (field.read_only) return FIELD_LEVELS.read;
  if (record) return record.more_links.includes(field.name) && t("It has more links than are shown here. They stay.");
  return isOwner(field) ? t("You, if left empty") : field.default != null && defaultInWords(field);
}

/** With no record, it creates one and tells `onCreated` its reference. Only what the person touched is sent. */
export function recordForm(object, schema, record, onCreated) {
  const mayGive = record || object.levels.create !== "own";
  const columns = allColumns(schema).filter((column) => (column.written_by ? isOwner(column) && mayGive : !column.computed));
  const controls = columns.map((field) => {
    const { control, edit } = columnControl(field, record);
    control.ariaLabel = headingOf(field);
    control.required = record ? isOwner(field) : Boolean(field.required && field.default == null);
    if (field.read_only) for (const part of [control, ...control.querySelectorAll("input")]) part.disabled = true;
    return { field, control, edit };
  });
  const warning = h("div", { role: "alert" });
  const checked = new Set();
  /** Each set of values is warned of once, so saving it again creates the record. */
  const looksNew = async (args) => {
    if (checked.has(JSON.stringify(args))) return true;
    const { duplicates, warnings } = await preview("create_record", args);
    checked.add(JSON.stringify(args));
    fill(warning, duplicates && h(".note.warning", null, icon("alert"), h("div", null, warnings.map((text) => h("p", null, userText(text))), t("Save again to create it all the same."))));
    warning.scrollIntoView({ block: "nearest" });
    return !duplicates;
  };
  const submit = async () => {
    const edits = controls.map(({ edit }) => edit()).filter(Boolean);
    if (record) return saveEdits(object, record, edits, controls);
    const named = await underPresentNames(object, edits.filter(({ field }) => !isOwner(field)));
    const values = Object.fromEntries(named.map(({ field, value }) => [field.name, value]));
    const args = { object: object.slug, values, owner: edits.find(({ field }) => isOwner(field))?.value };
    if (!(await looksNew(args))) return false;
    const created = await tool("create_record", args, null, controls);
    toastWithUndo(t("Created"), created.change);
    if (created.record) onCreated(created.record);
  };
  dialog(
    record ? userText(titleOf(schema, record)) : t("New record"),
    [controls.map(({ field, control }) => labelled([userText(headingOf(field)), field.required && " *"], control, hintOf(field, record))), warning],
    { submit },
  );
}
