// One value of one record, which is edited in place.

import { directionOf, fill, h, userText } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { clickEnds, keepingFocus } from "../lib/redraw.js";
import { badge, dialog, iconButton, onPicked, toast } from "../lib/ui.js";
import { headingOf, isWritable, reaches, recordAddress, valueIn } from "./columns.js";
import { columnControl, saveEdits } from "./edits.js";
import { isNumeric, showValue } from "./values.js";

/**
 * @typedef {import("./columns.js").App} App
 * @typedef {import("./columns.js").Column} Column
 * @typedef {import("./columns.js").Row} Row
 * @typedef {import("./columns.js").WorkspaceObject} WorkspaceObject
 * @typedef {{element: HTMLElement, draw: (column: Column, row: Row) => void, isOpen: () => boolean}} Cell
 */

/**
 * A column's value, to be read. Linked records lead to their pages.
 * @type {(app: App, column: Column, row: Row) => unknown}
 */
export function shownValue(app, column, row) {
  if (column.type !== "link") return showValue(column, valueIn(column, row));
  const far = app.objects.find(({ name }) => name === column.object);
  const links = (row.links[column.name] ?? []).map(({ record, title }) =>
    far ? h("a.badge", { href: recordAddress(far, record) }, userText(title)) : badge(userText(title)),
  );
  return links.length ? [links, row.more_links.includes(column.name) && "…"] : null;
}

/**
 * It saves on Enter or on losing the focus. After a refusal it stays, with what was typed and the reason.
 * @param {WorkspaceObject} object
 * @param {Column} column
 * @param {Row} row
 * @param {(saved: boolean) => void} onClosed
 * @returns {HTMLElement}
 */
function editor(object, column, row, onClosed) {
  const { control, edit } = columnControl(column, row);
  const failure = h("small", { role: "alert", dir: "auto" });
  const hint = column.many && h("small.muted", null, t("Enter saves, and Escape cancels."));
  const element = h(".editor", null, control, hint, failure);
  let isBusy = false;

  async function save() {
    if (isBusy) return;
    isBusy = true;
    try {
      const made = edit();
      control.readOnly = true;
      if (made) await saveEdits(object, row, [made], element);
      await clickEnds(); // The redraw that a save sets off waits for this too, and comes second.
      onClosed(Boolean(made));
    } catch (error) {
      const { message } = /** @type {Error} */ (error);
      await clickEnds();
      isBusy = false;
      Object.assign(control, { ariaInvalid: "true", readOnly: false });
      fill(failure, message).dir = directionOf(message);
      if (!element.contains(document.activeElement)) toast(message, "danger"); // The cell may be out of sight.
    }
  }

  element.onkeydown = (/** @type {KeyboardEvent} */ event) => {
    if (event.isComposing) return;
    if (event.key === "Escape" && !isBusy) {
      isBusy = true;
      onClosed(false);
    } else if (event.key === "Enter" && !event.shiftKey && !(event.target instanceof HTMLButtonElement)) {
      event.preventDefault();
      save();
    }
  };
  element.addEventListener(
    "focusout",
    (/** @type {FocusEvent} */ { relatedTarget }) => element.contains(relatedTarget) || save(),
  );
  if (control.type === "select-one") onPicked(control, save);
  if (!column.many) control.addEventListener("picked", save);
  control.ariaLabel = headingOf(column);
  return element;
}

/**
 * A file is edited in a dialog, since a file picker takes the focus and so would close an editor.
 * @type {(object: WorkspaceObject, column: Column, row: Row) => void}
 */
function fileDialog(object, column, row) {
  const { control, edit } = columnControl(column, row);
  const submit = () => saveEdits(object, row, [edit() ?? []].flat(), control);
  const options = { submit, submitLabel: t("Save") };
  dialog(userText(column.name), control, options);
}

/**
 * Drawing it again touches the page only if the value differs, and never while it is being edited.
 * @param {App} app
 * @param {WorkspaceObject} object
 * @param {string} tag
 * @param {() => void} [onAbandon] Told when an editor closes with nothing saved.
 * @returns {Cell}
 */
export function valueCell(app, object, tag, onAbandon) {
  const element = h(tag);
  /** @type {Column} */
  let column;
  /** @type {Row} */
  let row;
  /** @type {"shown" | "editing" | "saved" | "wanted"} After a save the new value is on its way, and a click waits for it. */
  let state = "shown";
  let drawn = "";
  const mayEdit = () => isWritable(column) && reaches(app, object.levels.update, row);

  function content() {
    const shown = shownValue(app, column, row);
    if (!mayEdit()) return h(".cell", null, shown);
    const label = t("Set {name}", { name: headingOf(column) });
    const key = `${row.record} ${column.slug ?? column.name}`;
    if (column.type === "file" || (column.type === "link" && shown)) {
      const button = iconButton(shown ? "edit" : "upload", label, edit);
      button.dataset.key = key;
      return h(".cell", null, shown, button);
    }
    return h("button.cell", { "data-key": key, "aria-label": shown ? null : label, onclick: edit }, shown);
  }

  function show() {
    const due = JSON.stringify([column, valueIn(column, row), row.more_links.includes(column.name), mayEdit()]);
    if (due === drawn) return;
    drawn = due;
    element.classList.toggle("numeric", isNumeric(column));
    keepingFocus(element, () => fill(element, content()));
  }

  function edit() {
    if (column.type === "file") return fileDialog(object, column, row);
    if (state !== "shown") {
      state = "wanted";
      return;
    }
    const opened = editor(object, column, row, (saved) => {
      const hadFocus = element.contains(document.activeElement);
      state = saved ? "saved" : "shown";
      drawn = "";
      show();
      const button = element.querySelector("[data-key]");
      if (state === "saved" && button) {
        fill(button, h(".spinner")).ariaBusy = "true";
        drawn = "";
      }
      if (hadFocus) button?.focus();
      if (!saved) onAbandon?.();
    });
    state = "editing";
    const input = fill(element, opened).querySelector("input, select, textarea");
    input.focus();
    if (input.role === "combobox") input.click();
    opened.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  /** @type {Cell["draw"]} */
  function draw(newColumn, newRow) {
    [column, row] = [newColumn, newRow];
    if (state === "editing") return;
    const isWanted = state === "wanted" && element.contains(document.activeElement);
    state = "shown";
    show();
    if (isWanted) edit();
  }

  return { element, draw, isOpen: () => state === "editing" };
}
