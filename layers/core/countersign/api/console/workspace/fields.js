// An object's fields and relations.

import { confirmThenCall } from "../lib/changes.js";
import { h, userText } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { actionButton, badge, iconButton, listTable } from "../lib/ui.js";
import { FIELD_LEVELS } from "../people/words.js";
import { COMPUTED_NAMES, fieldForm, REQUIRED, UNIQUE } from "./field-form.js";
import { defaultInWords } from "./field-parts.js";
import { optionBadge, TYPE_NAMES } from "./values.js";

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
      field.required_when && badge(t("Sometimes required")),
      field.default != null && badge(defaultInWords(field)),
      field.min != null && badge(t("At least {value}", { value: field.min })),
      field.max != null && badge(t("At most {value}", { value: field.max })),
      field.computed ? h("bdi.muted", { dir: field.computed === "formula" ? "ltr" : "auto" }, field.computed_as) : field.read_only && badge(FIELD_LEVELS.read),
      field.broken && badge(t("Something that it uses is gone"), "warning"),
      !field.active && badge(t("Turned off"), "warning"),
      field.currency && badge(field.currency),
      field.options?.map((name) => optionBadge(field, name)),
    ];
    const actions = [
      index > 0 && actionButton("button.quiet.small", turn, toggle),
      index > 0 && iconButton("trash", t("Delete {name}", { name: field.name }), remove),
      iconButton("edit", t("Edit {name}", { name: field.name }), () => fieldForm(object, schema, field)),
    ];
    return [h("strong", null, userText(field.name)), COMPUTED_NAMES[field.computed] ?? TYPE_NAMES[field.type], h(".marks", null, marks), h(".row-actions", null, mayChange && actions)];
  };
  const relationRow = ({ name, object: far, many, required }) => {
    const label = required ? t("Make optional") : t("Make required");
    const toggle = () => confirmThenCall("update_relation", { object: object.slug, relation: name, required: !required }, { submitLabel: label });
    return [
      h("strong", null, userText(name)),
      many ? t("Link to many") : t("Link to one"),
      h(".marks", null, badge([icon("link"), userText(far)]), required && badge(REQUIRED)),
      h(".row-actions", null, app.me.permissions.includes("relation.update") && actionButton("button.quiet.small", label, toggle)),
    ];
  };
  const rows = [...[...schema.fields, ...schema.inactive_fields].map(row), ...schema.relations.map(relationRow)];
  return [
    listTable([t("Field"), t("Type"), t("Details"), null], rows),
    mayChange && h(".actions", null, actionButton("button", [icon("plus"), t("New field")], () => fieldForm(object, schema))),
  ];
}
