// Saving what a table shows as a view, and changing, renaming or deleting one.

import { tool } from "../lib/api.js";
import { confirmThenCall, toastWithUndo } from "../lib/changes.js";
import { asChoice, choice } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { t, tc } from "../lib/i18n.js";
import { actionButton, dialog, iconButton, labelled } from "../lib/ui.js";
import { viewAddress } from "./address.js";

/** @typedef {import("./toolbar.js").Shown} Shown */

/** As the server stores a name. @param {string} name */
const tidied = (name) => name.trim().replace(/\s+/g, " ");

/** @type {(shown: Shown, name?: string) => void} */
function open({ object, search }, name) {
  location.hash = viewAddress(object, name, search);
}

/** @type {(title: string, body: unknown, submit: () => unknown) => void} */
function form(title, body, submit) {
  const options = { submit, submitLabel: t("Save") };
  dialog(title, body, options);
}

/** @param {Shown} shown */
function newView(shown) {
  const { object, schema, view, shape } = shown;
  const name = h("input", { required: true, dir: "auto" });
  const selects = schema.fields.filter(({ type }) => type === "select").map((field) => asChoice(field.name));
  const lanes = choice(selects, view?.group_by ?? selects[0]?.[0], () => {});
  const lanesField = labelled(t("Group by"), lanes);
  const showLanes = () => Object.assign(lanesField, { hidden: type.value !== "kanban" });
  /** @type {import("../lib/controls.js").Choice[][]} */
  const [types, audiences] = [
    [
      ["table", tc("type of view", "Table")],
      ["kanban", tc("type of view", "Kanban")],
    ],
    [
      ["personal", t("Only me")],
      ["shared", t("Everyone")],
    ],
  ];
  const type = choice(types, view?.type ?? "table", showLanes);
  const audience = choice(audiences, "personal", () => {});
  const submit = async () => {
    const layout = { type: type.value, group_by: type.value === "kanban" ? lanes.value : null };
    const args = { ...shape, ...layout, name: tidied(name.value), personal: audience.value === "personal" };
    const { held } = await tool("create_view", { object: object.slug, ...args }, null, submit);
    if (!held) open(shown, args.name);
  };
  showLanes();
  const mayShare = object.levels.update === "all";
  const hint = t("It keeps the filters, sort and columns that are on screen.");
  const body = [
    labelled(t("Name"), name, hint),
    selects.length > 0 && [labelled(t("Type"), type), lanesField],
    mayShare ? labelled(t("Visible to"), audience) : h("p.muted", null, t("Only you see it.")),
  ];
  form(t("Save as a view"), body, submit);
}

/** @type {(shown: Shown, name: string) => void} */
function rename(shown, old) {
  const input = h("input", { required: true, dir: "auto", value: old });
  const submit = async () => {
    const args = { object: shown.object.slug, view: old, name: tidied(input.value) };
    const { held } = await tool("update_view", args, null, submit);
    if (!held) open(shown, args.name);
  };
  form(t("Rename this view"), labelled(t("Name"), input), submit);
}

/**
 * The buttons for what the person may do with the open view, and with what they have changed of it.
 * @param {Shown} shown
 * @param {() => void} reset
 * @returns {Record<string, HTMLElement | false | undefined>}
 */
export function viewButtons(shown, reset) {
  const { object, view, shape, isChanged } = shown;
  const own = view && (view.personal || object.levels.update === "all") ? view : undefined;
  const named = { object: object.slug, view: view?.name };
  const update = async () => {
    const { change, held } = await tool("update_view", { ...named, ...shape });
    toastWithUndo(t("Saved"), change);
    if (!held) reset();
  };
  const options = { submitLabel: t("Delete"), tone: "danger", onDone: () => open(shown) };
  return {
    reset: isChanged && actionButton("button.quiet.small", t("Reset"), reset),
    // A view that is not usable has filters that this person cannot see, and saving would drop them.
    update: isChanged && own?.usable && actionButton("button.small", t("Save changes"), update),
    create: actionButton("button.quiet.small", t("Save as a view"), () => newView(shown)),
    rename: own && iconButton("edit", t("Rename this view"), () => rename(shown, own.name)),
    remove: own && iconButton("trash", t("Delete this view"), () => confirmThenCall("delete_view", named, options)),
  };
}
