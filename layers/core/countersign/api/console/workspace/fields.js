// An object's fields and relations.

import { objectButtons } from "../forms/object.js";
import { newRelationForm, relationForm } from "../forms/relation.js";
import { COMPUTED_NAMES } from "../forms/words.js";
import { confirmThenCall, toastWithUndo } from "../lib/changes.js";
import { h, userText } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { actionButton, badge, iconButton, listTable } from "../lib/ui.js";
import { FIELD_LEVELS } from "../people/words.js";
import { fieldForm, newFieldForm, optionsForm, typeForm } from "./field-form.js";
import { defaultInWords } from "./field-parts.js";
import { optionBadge, TYPE_NAMES } from "./values.js";

const REQUIRED = t("Required");
const onDone = ({ change }) => toastWithUndo(t("Saved"), change);

export function fields({ object, schema, app }) {
  const mayChange = app.me.permissions.includes("object.update");
  const mayRelate = app.me.permissions.includes("relation.update");
  const keyed = (key, button) => (button.setAttribute("data-key", key), button); // so that a redraw keeps its focus
  const row = (field, index) => {
    const named = { object: object.slug, field: field.name };
    const turn = field.active ? t("Turn off") : t("Turn on");
    const toggle = () => confirmThenCall("toggle_field_status", { ...named, active: !field.active }, { submitLabel: turn, onDone });
    const remove = () => confirmThenCall("delete_field", named, { submitLabel: t("Delete"), tone: "danger", onDone });
    const marks = [
      index === 0 && badge(t("Title"), "accent"),
      field.required && badge(REQUIRED),
      field.unique && badge(t("Unique")),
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
      field.options && keyed(`options ${field.slug}`, actionButton("button.quiet.small", t("Options"), () => optionsForm(object, field))),
      !field.computed && keyed(`type ${field.slug}`, actionButton("button.quiet.small", t("Change type"), () => typeForm(object, field))),
      index > 0 && actionButton("button.quiet.small", turn, toggle),
      index > 0 && iconButton("trash", t("Delete {name}", { name: field.name }), remove),
      keyed(`edit ${field.slug}`, iconButton("edit", t("Edit {name}", { name: field.name }), () => fieldForm(object, schema, field))),
    ];
    return [h("strong", null, userText(field.name)), COMPUTED_NAMES[field.computed] ?? TYPE_NAMES[field.type], h(".marks", null, marks), h(".row-actions", null, mayChange && actions)];
  };
  const relationRow = ({ name, object: far, many, required }) => {
    const remove = () => confirmThenCall("delete_relation", { object: object.slug, relation: name }, { submitLabel: t("Delete"), tone: "danger", onDone });
    const actions = [iconButton("trash", t("Delete {name}", { name }), remove), iconButton("edit", t("Edit {name}", { name }), () => relationForm(object.slug, name))];
    return [
      h("strong", null, userText(name)),
      many ? t("Link to many") : t("Link to one"),
      h(".marks", null, badge([icon("link"), userText(far)]), required && badge(REQUIRED)),
      h(".row-actions", null, mayRelate && actions),
    ];
  };
  const rows = [...[...schema.fields, ...schema.inactive_fields].map(row), ...schema.relations.map(relationRow)];
  const { description } = app.objects.find(({ slug }) => slug === object.slug) ?? object;
  const additions = [
    mayChange && keyed("new field", actionButton("button", [icon("plus"), t("New field")], () => newFieldForm(object, schema))),
    mayRelate && actionButton("button", [icon("plus"), t("New relation")], () => newRelationForm(app, object.name)),
  ];
  const table = listTable([t("Field"), t("Type"), t("Details"), null], rows);
  table.classList.add("structure");
  return [
    h(".actions", null, additions, objectButtons(app, object, "button.quiet.small")),
    description && h("p.muted.object-about", null, userText(description)),
    table,
  ];
}
