// An object's fields and relations.

import { tool } from "../lib/api.js";
import { confirmThenCall, toastWithUndo } from "../lib/changes.js";
import { h, userText } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { actionButton, badge, changesIn, dialog, iconButton, labelled, listTable } from "../lib/ui.js";
import { FIELD_LEVELS } from "../people/words.js";
import { settleSettings } from "./saving.js";
import { optionBadge, TYPE_NAMES } from "./values.js";

const REQUIRED = t("Required");
const UNIQUE = t("Unique");

/** With no field, it adds one. */
function fieldForm(object, field) {
  const name = h("input", { required: true, value: field?.name, dir: "auto" });
  const options = h("textarea", { rows: 4, dir: "auto" });
  const optionsField = labelled(t("Options"), options, t("One on each line"));
  const type = h(
    "select",
    { onchange: () => (optionsField.hidden = !type.value.endsWith("select")) },
    Object.entries(TYPE_NAMES).map(([value, text]) => h("option", { value }, text)),
  );
  optionsField.hidden = true;
  const [required, unique] = ["required", "unique"].map((rule) => h("input", { type: "checkbox", checked: field?.[rule] }));
  const rules = () => ({ name: name.value, required: required.checked, unique: unique.checked });
  const changes = changesIn(rules);
  const submit = async () => {
    if (field && changes().name) {
      const { fields: active, inactive_fields: inactive } = await tool("get_object_fields", { object: object.slug });
      const now = [...active, ...inactive].find(({ slug }) => slug === field.slug) ?? field;
      await settleSettings([{ name: t("Name"), control: name, seen: field.name, now: now.name }]);
    }
    if (field && !Object.keys(changes()).length) return;
    const listed = optionsField.hidden ? null : options.value.split("\n").filter((line) => line.trim());
    const { change } = await (field
      ? tool("update_field", { object: object.slug, field: field.slug, ...changes() }, null, submit)
      : tool("create_field", { object: object.slug, ...rules(), type: type.value, options: listed }, null, submit));
    toastWithUndo(t("Saved"), change);
  };
  dialog(
    field ? userText(field.name) : t("New field"),
    [
      labelled(t("Name"), name),
      !field && [labelled(t("Type"), type), optionsField],
      h(".actions", null, h("label.check", null, required, REQUIRED), h("label.check", null, unique, UNIQUE)),
    ],
    { submit },
  );
}

export function fields({ object, schema, app }) {
  const mayChange = app.me.permissions.includes("object.update");
  const row = (field, index) => {
    const named = { object: object.slug, field: field.name };
    const turn = field.active ? t("Turn off") : t("Turn on");
    const toggle = () => confirmThenCall("toggle_field_status", { ...named, active: !field.active }, { submitLabel: turn });
    const remove = () => confirmThenCall("delete_field", named, { submitLabel: t("Delete"), tone: "danger" });
    const marks = [
      index === 0 && badge(t("Title"), "accent"),
      field.required && badge(REQUIRED),
      field.unique && badge(UNIQUE),
      field.read_only && badge(FIELD_LEVELS.read),
      !field.active && badge(t("Turned off"), "warning"),
      field.currency && badge(field.currency),
      field.options?.map((name) => optionBadge(field, name)),
    ];
    const actions = [
      index > 0 && actionButton("button.quiet.small", turn, toggle),
      index > 0 && iconButton("trash", t("Delete {name}", { name: field.name }), remove),
      iconButton("edit", t("Edit {name}", { name: field.name }), () => fieldForm(object, field)),
    ];
    return [h("strong", null, userText(field.name)), TYPE_NAMES[field.type], h(".marks", null, marks), h(".row-actions", null, mayChange && actions)];
  };
  const relationRow = ({ name, object: far, many }) => [
    h("strong", null, userText(name)),
    many ? t("Link to many") : t("Link to one"),
    badge([icon("link"), userText(far)]),
    null,
  ];
  const rows = [...[...schema.fields, ...schema.inactive_fields].map(row), ...schema.relations.map(relationRow)];
  return [
    listTable([t("Field"), t("Type"), t("Details"), null], rows),
    mayChange && h(".actions", null, actionButton("button", [icon("plus"), t("New field")], () => fieldForm(object))),
  ];
}
