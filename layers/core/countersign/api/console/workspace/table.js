// A page of records, with sorting and editing in place.

import { tool } from "../lib/api.js";
import { directionOf, fill, h, userText } from "../lib/dom.js";
import { rightToLeft, t } from "../lib/i18n.js";
import { empty, iconButton, onPicked, toast } from "../lib/ui.js";
import { fileCell } from "./file-cell.js";
import { linkButton, recordDetails, titleOf } from "./record.js";
import { updateRecord } from "./saving.js";
import { isNumeric, showValue, SYSTEM_NAMES, valueControl } from "./values.js";

const PAGE = 50;

/** `onClosed` is told whether to take the focus back, and whether the cell's old value may no longer be true. */
function cellEditor(object, record, field, onClosed) {
  const seen = record.values[field.name];
  const [control, read, isTouched] = valueControl(field, seen);
  const failure = h("small", { role: "alert", dir: "auto" });
  const element = h(".editor", null, control, failure);
  let state = "editing";
  const close = (how) => ((state = "closed"), onClosed(how));
  const save = async (how) => {
    if (state !== "editing") return;
    try {
      if (!isTouched()) return close(how);
      state = "saving";
      control.readOnly = true;
      await updateRecord(object, record, [{ field, value: read(), seen }], element);
      close({ ...how, outdated: true });
    } catch (error) {
      state = "editing"; // what was typed stays, to be put right
      Object.assign(control, { ariaInvalid: "true", readOnly: false });
      fill(failure, error.message).dir = directionOf(error.message);
      if (!element.contains(document.activeElement)) toast(error.message, "danger"); // The cell may be out of sight.
    }
  };
  element.addEventListener("focusout", ({ relatedTarget }) => element.contains(relatedTarget) || save({ refocus: false }));
  element.onkeydown = (event) => {
    if (event.isComposing) return;
    if (event.key === "Escape" && state === "editing") close({ refocus: true });
    if (event.key === "Enter" && !event.shiftKey) (event.preventDefault(), save({ refocus: true }));
  };
  if (control.type === "select-one") onPicked(control, () => save({ refocus: true }));
  return element;
}

/** `editors` has the open editors by cell. They outlive a reload of the table, so a refused edit keeps its text. */
function editableCell(object, record, field, editors) {
  const value = record.values[field.name];
  const key = `${record.record} ${field.slug}`;
  const button = h("button.cell", { "data-key": key, onclick: edit }, showValue(field, value));
  if (value == null) button.ariaLabel = t("Set {name}", { name: field.name });

  function edit() {
    if (button.ariaBusy) return;
    const element = cellEditor(object, record, field, ({ refocus, outdated }) => {
      const { button: latest } = editors.get(key);
      editors.delete(key);
      if (outdated) fill(latest, h(".spinner")).ariaBusy = "true"; // The new value is on its way.
      element.replaceWith(latest);
      if (refocus) latest.focus();
    });
    editors.set(key, { element, button });
    button.replaceWith(element);
    (element.querySelector("input, select, textarea") ?? element.firstChild).focus();
    element.scrollIntoView({ block: "nearest", inline: "nearest" });
  }
  const open = editors.get(key);
  if (open) open.button = button;
  return h("td", null, open?.element ?? button);
}

function cellOf({ app, object, schema }, record, column, editors) {
  if (column.relation) {
    const titles = (record.links[column.name] ?? []).map((link) => linkButton(app, column, link));
    return h("td", null, h(".cell", null, titles, record.more_links.includes(column.name) && "…"));
  }
  const editable = schema.fields.includes(column) && !column.read_only && object.levels.update !== "none";
  if (editable && column.type === "file") return fileCell(object, record, column);
  const cell = editable ? editableCell(object, record, column, editors) : h("td", null, h(".cell", null, showValue(column, record.values[column.name])));
  cell.classList.toggle("numeric", isNumeric(column));
  return cell;
}

function heading(column, state, refresh) {
  const name = column.written_by ? SYSTEM_NAMES[column.name] : userText(column.name);
  const direction = state.sort?.field === column.name ? state.sort.direction : null;
  const cycle = () => {
    const next = { asc: "desc", desc: null }[direction];
    Object.assign(state, { sort: next === null ? null : { field: column.name, direction: next ?? "asc" }, cursors: [] });
    refresh();
  };
  const content = column.relation ? h(".cell", null, name) : h("button.cell", { onclick: cycle, "data-key": `sort ${column.slug}` }, name);
  const cell = h("th", { scope: "col", "aria-sort": { asc: "ascending", desc: "descending" }[direction] }, content);
  cell.classList.toggle("numeric", isNumeric(column));
  if (column.width) cell.style.minInlineSize = `${column.width}px`;
  return cell;
}

function moveByArrows(event) {
  const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, rightToLeft ? 1 : -1], ArrowRight: [0, rightToLeft ? -1 : 1] }[event.key];
  if (!step || !event.target.matches("button")) return;
  event.preventDefault();
  const next = (cell) => event.currentTarget.rows[cell.parentElement.rowIndex + step[0]]?.cells[cell.cellIndex + step[1]];
  let cell = next(event.target.closest("td, th"));
  while (cell && !cell.querySelector("button")) cell = next(cell); // past what can be neither edited nor opened
  cell?.querySelector("button").focus();
}

/** Saving one cell reloads the table, which must not take away what is being typed in the next. */
async function typingEnds() {
  while (document.activeElement.closest(".grid .editor")) await new Promise((resolve) => setTimeout(resolve, 100));
}

/** `state` holds the search, the sort, the cursors that lead to this page and the open editors. */
export async function table(context, state, refresh) {
  const { app, object, schema, view, columns } = context;
  const page = await tool("query_data", {
    object: object.slug,
    view: view?.name,
    search: state.search || null,
    sort: state.sort ? [state.sort] : [],
    fields: [...new Set([schema.fields[0].name, ...columns.map((column) => column.name)])],
    cursor: state.cursors.at(-1),
    limit: PAGE,
  });
  await typingEnds();
  if (!page.records.length && state.cursors.pop()) return table(context, state, refresh);
  if (!page.records.length) {
    if (state.search || view) return empty("search", t("No records match"));
    return empty("table", t("No records yet"), t("Add one, import a file, or ask in the chat."));
  }
  const row = (record) => {
    const label = t("Open {record}", { record: record.record });
    const open = { "aria-label": label, "data-key": record.record, onclick: () => recordDetails(app, object, record.record, titleOf(schema, record)) };
    const reference = h("th.reference", { scope: "row" }, h("button.cell", open, h("bdi", { dir: "ltr" }, record.record)));
    return h("tr", null, reference, columns.map((column) => cellOf(context, record, column, state.editors)));
  };
  const turn = (name, label, enabled, move) => {
    const button = Object.assign(iconButton(name, label, () => (move(), refresh())), { disabled: !enabled });
    button.dataset.key = name;
    return button;
  };
  const first = state.cursors.length * PAGE + 1;
  const range = { first, last: first + page.records.length - 1, total: page.total };
  return [
    h(
      ".panel.scrolls",
      null,
      h(
        "table.grid",
        { onkeydown: moveByArrows },
        h("thead", null, h("tr", null, h("td.reference"), columns.map((column) => heading(column, state, refresh)))),
        h("tbody", null, page.records.map(row)),
      ),
    ),
    h(
      ".pager",
      null,
      h("span.muted", { role: "status" }, page.total_capped ? t("{first}–{last} of {total}+", range) : t("{first}–{last} of {total}", range)),
      turn("previous", t("Previous page"), state.cursors.length, () => state.cursors.pop()),
      turn("next", t("Next page"), page.next_cursor, () => state.cursors.push(page.next_cursor)),
    ),
  ];
}
