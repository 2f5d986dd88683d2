// One record: its form, and its details and history.

import { events, preview, tool } from "../lib/api.js";
import { confirmThenCall, toastWithUndo } from "../lib/changes.js";
import { fill, h, userText } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { schemaOf } from "../lib/schema.js";
import { actionButton, badge, dialog, labelled, load, when } from "../lib/ui.js";
import { FIELD_LEVELS } from "../people/words.js";
import { eraseButton } from "./erase.js";
import { defaultInWords } from "./field-parts.js";
import { historyList } from "./history.js";
import { updateRecord } from "./saving.js";
import { showValue, SYSTEM_NAMES, valueControl } from "./values.js";

export const titleOf = (schema, record) => String(record.values[schema.fields[0].name] ?? record.record);

/** With no record, it creates one. Only what the person touched is sent. */
export function recordForm(object, schema, record) {
  const toOne = schema.relations.filter((relation) => !relation.many).map(({ name, required }) => ({ name, required, type: "text", linked: true }));
  const controls = [...schema.fields.filter((field) => !field.computed), ...toOne].map((field) => {
    const links = field.linked && (record?.links[field.name]?.records ?? []);
    const value = links ? links[0]?.title : record?.values[field.name];
    const [control, read, isTouched] = valueControl(field, value);
    control.required = Boolean(field.required && !record && field.default == null);
    if (field.read_only) for (const part of [control, ...control.querySelectorAll("input")]) part.disabled = true;
    return { field, control, read, isTouched, seen: links ? links.map((link) => link.record) : value };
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
    const edits = controls.filter(({ isTouched }) => isTouched()).map(({ field, read, seen }) => ({ field, value: read(), seen }));
    if (record) return edits.length && updateRecord(object, record, edits, controls);
    const values = Object.fromEntries(edits.map(({ field, value }) => [field.name, value]));
    if (!(await looksNew({ object: object.slug, values }))) return false;
    toastWithUndo(t("Created"), (await tool("create_record", { object: object.slug, values }, null, controls)).change);
  };
  const linkHint = t("The linked record's title, or its #number");
  dialog(
    record ? userText(titleOf(schema, record)) : t("New record"),
    [controls.map(({ field, control }) => labelled([userText(field.name), field.required && " *"], control, field.read_only ? FIELD_LEVELS.read : field.linked ? linkHint : !record && field.default != null && defaultInWords(field))), warning],
    { submit },
  );
}

/** A button that opens the record at the far end of a link. */
export function linkButton(app, relation, link) {
  const far = app.objects.find(({ name }) => name === relation?.object);
  const title = userText(link.title);
  return far ? h("button.badge", { type: "button", onclick: () => recordDetails(app, far, link.record, link.title) }, title) : badge(title);
}

export function recordDetails(app, object, reference, firstTitle) {
  const named = { object: object.slug, record: reference };
  const host = h(".record-details");
  const title = userText(firstTitle);
  const element = dialog([title, " ", h("bdi.muted", { dir: "ltr" }, reference)], host, { kind: "wide" });
  const fact = (name, value) => [h("dt", null, userText(name)), h("dd", null, value ?? h("span.muted", null, "—"))];
  const links = (relation, { records, total }) =>
    total ? [records.map((link) => linkButton(app, relation, link)), total > records.length && `+${total - records.length}`] : null;
  const remove = () => confirmThenCall("delete_record", named, {
    submitLabel: t("Delete"),
    tone: "danger",
    onDone: ({ change }) => (element.close(), toastWithUndo(t("Deleted"), change)),
  });
  const ask = () => {
    document.querySelectorAll("dialog").forEach((open) => open.close()); // each is modal, and linked records stack
    app.askAbout({ object, reference });
  };
  const refresh = load(host, async () => {
    const [schema, record, history] = await Promise.all([schemaOf(object.slug), tool("get_record", named), historyList(named)]);
    title.textContent = titleOf(schema, record);
    return [
      h(
        "section",
        null,
        h(
          "dl",
          null,
          schema.fields.map((field) => fact(field.name, showValue(field, record.values[field.name]))),
          Object.entries(record.links).map(([name, linked]) => fact(name, links(schema.relations.find((one) => one.name === name), linked))),
          fact(SYSTEM_NAMES.Owner, userText(record.owner)),
          fact(SYSTEM_NAMES["Updated at"], when(record.updated_at)),
        ),
        h(
          ".actions",
          null,
          actionButton("button", [icon("chat"), t("Ask about this")], ask),
          object.levels.update !== "none" && actionButton("button", [icon("edit"), t("Edit")], () => recordForm(object, schema, record)),
          object.levels.delete !== "none" && actionButton("button", [icon("trash"), t("Delete")], remove),
          eraseButton(app, object, reference, () => (events.removeEventListener("changed", refresh), element.close())),
        ),
      ),
      h("section", null, h("h3", null, t("History")), history),
    ];
  });
  events.addEventListener("changed", refresh);
  element.addEventListener("close", () => events.removeEventListener("changed", refresh));
}
