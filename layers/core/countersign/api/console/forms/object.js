// The buttons and forms that make, rename and turn off an object.

import { preview, tool } from "../lib/api.js";
import { previewOf, toastWithUndo } from "../lib/changes.js";
import { userText } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { previewedForm } from "../lib/previewed.js";
import { actionButton, dialog } from "../lib/ui.js";
import { namingPart, newObjectPart } from "./field.js";
import { changesOf, findNamed } from "./parts.js";

/**
 * @typedef {{name: string, slug: string, description: string | null, active: boolean}} Entry
 * @typedef {EventTarget & {objects: Entry[], me: {permissions: string[]}}} App
 */

const LISTING_WAIT_MS = 5000;

/**
 * An object has a page only once the sidebar lists it.
 * @param {App} app
 * @param {string} name
 */
function openWhenListed(app, name) {
  function open() {
    const object = findNamed(app.objects, name.trim().replace(/\s+/g, " "));
    if (!object) return;
    app.removeEventListener("objects", open);
    location.hash = `#/objects/${object.slug}`;
  }
  app.addEventListener("objects", open, { signal: AbortSignal.timeout(LISTING_WAIT_MS) });
  open();
}

/**
 * Null for a role that may not create objects.
 * @param {App} app
 * @param {string} [selector]
 */
export function newObjectButton(app, selector = "button") {
  if (!app.me.permissions.includes("object.create")) return null;
  const open = () =>
    previewedForm(t("New object"), "create_object", newObjectPart(), {
      kind: "medium",
      onSaved: ({ name }) => openWhenListed(app, name),
    });
  return actionButton(selector, [icon("plus"), t("New object")], open);
}

/**
 * Those that the role may use.
 * @param {App} app
 * @param {Entry} object
 * @param {string} selector
 */
export function objectButtons(app, object, selector) {
  const target = { object: object.slug };
  function edit() {
    const now = app.objects.find(({ slug }) => slug === object.slug) ?? object;
    const { content, read } = namingPart(now);
    previewedForm(userText(now.name), "update_object", { content, read: changesOf(read) }, { target });
  }
  async function toggle() {
    const args = { ...target, active: !object.active };
    const shown = await preview("toggle_object_status", args);
    async function submit() {
      location.hash = "#/relations"; // It lists the objects that are off, whose own pages cannot be read.
      toastWithUndo(t("Saved"), (await tool("toggle_object_status", args)).change);
    }
    const options = /** @type {object} */ ({ submit, submitLabel: object.active ? t("Turn off") : t("Turn on") });
    dialog(userText(shown.label), previewOf(shown), options);
  }
  const turn = object.active ? t("Turn off the object") : t("Turn on the object");
  return [
    app.me.permissions.includes("object.update") && actionButton(selector, t("Rename or describe"), edit),
    app.me.permissions.includes("object.activate") && actionButton(selector, turn, toggle),
  ];
}
