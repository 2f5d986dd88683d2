// A page of records, with sorting, selecting and editing in place. Its elements outlive each redraw.

import { remember, remembered } from "../lib/address.js";
import { fill, h, userText } from "../lib/dom.js";
import { rightToLeft, t } from "../lib/i18n.js";
import { arrange, keepingFocus, partsByKey } from "../lib/redraw.js";
import { actionButton, empty } from "../lib/ui.js";
import { bulkBar } from "./bulk.js";
import { valueCell } from "./cells.js";
import { headingOf, isSortable, reaches, recordAddress } from "./columns.js";
import { isNumeric } from "./values.js";

function heading(column, sorts, apply) {
  const direction = sorts[0]?.field === column.name ? sorts[0].direction : null;
  const cycle = () => apply({ sort: direction === "desc" ? [] : [{ field: column.name, direction: direction ? "desc" : "asc" }] });
  const name = userText(headingOf(column));
  const content = isSortable(column) ? actionButton("button.cell", name, cycle) : h(".cell", null, name);
  content.dataset.key = `sort ${column.slug ?? column.name}`;
  const cell = h("th", { scope: "col", "aria-sort": { asc: "ascending", desc: "descending" }[direction] }, content);
  cell.classList.toggle("numeric", isNumeric(column));
  if (column.width) cell.style.minInlineSize = `${column.width}px`;
  return cell;
}

function moveByArrows(event) {
  const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, rightToLeft ? 1 : -1], ArrowRight: [0, rightToLeft ? -1 : 1] }[event.key];
  if (!step || event.altKey || event.target.closest(".editor")) return;
  event.preventDefault();
  const stops = event.target.type === "checkbox" && step[0] ? "input:not([hidden])" : "button, a";
  const next = (cell) => event.currentTarget.rows[cell.parentElement.rowIndex + step[0]]?.cells[cell.cellIndex + step[1]];
  let cell = next(event.target.closest("td, th"));
  while (cell && !cell.querySelector(stops)) cell = next(cell); // past what can be neither edited nor opened
  [...(cell?.querySelectorAll(stops) ?? [])].at(-1)?.focus();
}

function tableRow(app, object, reference, onTick, onAbandon) {
  const box = h("input", { type: "checkbox", "aria-label": t("Select {record}", { record: reference }), onclick: onTick });
  const link = h("a", { href: recordAddress(object, reference), "aria-label": t("Open {record}", { record: reference }) }, h("bdi", { dir: "ltr" }, reference));
  const start = h("th.reference", { scope: "row" }, h(".cell", null, object.levels.update !== "none" && box, link));
  const [element, cellsFor] = [h("tr"), partsByKey()];
  const row = { element, box, reference, cells: [] };
  row.draw = (record, columns) => {
    row.record = record;
    box.hidden = !reaches(app, object.levels.update, record);
    row.cells = cellsFor(columns.map((column) => [column.slug ?? [column.name], () => valueCell(app, object, "td", onAbandon)]));
    row.cells.forEach((cell, index) => cell.draw(columns[index], record));
    arrange(element, [start, ...row.cells.map((cell) => cell.element)]);
  };
  return row;
}

/** `pages` is the table's pager, and `apply` changes its sort. */
export function recordTable(app, object, pages, apply) {
  const selected = new Set(remembered("selected"));
  const [rowsFor, headingsFor] = [partsByKey(), partsByKey()];
  let [rows, shown, lastTicked, lastCreated, redraw] = [[]];
  const tickable = () => rows.filter(({ box }) => !box.hidden);
  const bulk = bulkBar(() => shown, selected, () => (selected.clear(), drawSelection()));
  const all = h("input", { type: "checkbox", "aria-label": t("Select all on this page"), onclick: () => select(tickable(), all.checked) });
  const corner = h("td.reference", null, object.levels.update !== "none" && h(".cell", null, all));
  const [head, body, nothing] = [h("tr"), h("tbody"), h("div")];
  const panel = h(".panel.scrolls", null, h("table.grid", { onkeydown: moveByArrows }, h("thead", null, head), body));

  function drawSelection() {
    for (const { box, element, reference } of rows) element.classList.toggle("selected", (box.checked = selected.has(reference)));
    const ticked = tickable().filter(({ box }) => box.checked).length;
    Object.assign(all, { checked: ticked > 0 && ticked === tickable().length, indeterminate: ticked > 0 && ticked < tickable().length });
    bulk.draw();
    remember("selected", [...selected]);
  }

  function select(some, ticked) {
    for (const { reference } of some) selected[ticked ? "add" : "delete"](reference);
    drawSelection();
  }

  /** With Shift, it takes in every row since the last one that was ticked. */
  function tick({ target, shiftKey }) {
    const at = (box) => tickable().findIndex((row) => row.box === box);
    const ends = [at(target), at(shiftKey && at(lastTicked) >= 0 ? lastTicked : target)];
    lastTicked = target;
    select(tickable().slice(Math.min(...ends), Math.max(...ends) + 1), target.checked);
  }

  /** `created` is the record that the person has just made. It goes on top if it is not on this page. */
  function draw(next, page, created) {
    shown = next;
    const records = [...page.records];
    const isListed = (reference) => records.some(({ record }) => record === reference);
    if (created && !isListed(created.record)) records.unshift(created);
    rows.forEach((row, index) => row.cells.some((cell) => cell.isOpen()) && !isListed(row.reference) && records.splice(index, 0, row.record));
    const hasKept = records.length > page.records.length; // a row that has left the page stays while it is edited
    redraw = () => hasKept && draw(next, page, created);
    rows = rowsFor(records.map(({ record }) => [record, () => tableRow(app, object, record, tick, () => redraw())]));
    rows.forEach((row, index) => (row.draw(records[index], shown.columns), row.element.classList.toggle("created", row.reference === created?.record)));
    const headings = headingsFor(shown.columns.map((column) => [[column, shown.shape.sort[0]], () => heading(column, shown.shape.sort, apply)]));
    keepingFocus(head, () => arrange(head, [corner, ...headings]));
    arrange(body, rows.map((row) => row.element));
    drawSelection();
    panel.hidden = !rows.length;
    nothing.hidden = rows.length > 0;
    fill(nothing, !rows.length && (shown.search || shown.shape.filters.length ? empty("search", t("No records match")) : empty("table", t("No records yet"), t("Add one, import a file, or ask in the chat."))));
    if (pages.draw(page)) panel.scrollTop = 0;
    if (created && created.record !== lastCreated) body.querySelector(".created").scrollIntoView({ block: "center", inline: "start" });
    lastCreated = created?.record;
  }

  /** The person has asked for another order or, with `isOtherSet`, for other records. */
  function restart(isOtherSet) {
    panel.scrollTop = 0;
    if (isOtherSet) selected.clear();
  }

  return { parts: [panel, nothing, h(".table-foot", null, pages.element, bulk.element)], draw, restart };
}
