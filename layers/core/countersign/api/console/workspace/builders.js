// The forms that choose a table's filters, sort and columns.

import { columnsOf, conditionList } from "../approvals/conditions.js";
import { choice } from "../lib/controls.js";
import { fill, h, userText } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { arrange } from "../lib/redraw.js";
import { actionButton, dialog, iconButton } from "../lib/ui.js";
import { headingOf, isSortable } from "./columns.js";

const MAX_SORTS = 5;

/**
 * @typedef {import("./address.js").Shape} Shape
 * @typedef {import("./address.js").Sort} Sort
 * @typedef {import("./columns.js").Column} Column
 * @typedef {(changes: Partial<Shape>) => Promise<void>} Apply It throws if the server refuses the changes.
 */

/** @type {(title: string, body: unknown, submit: () => unknown, more?: object) => void} */
function builder(title, body, submit, more) {
  const options = { submit, submitLabel: t("Apply"), ...more };
  dialog(title, body, options);
}

/** @type {(object: {slug: string}, shape: Shape, apply: Apply) => Promise<void>} */
export async function filterBuilder({ slug }, { filters, match }, apply) {
  /** @type {import("../lib/controls.js").Choice[]} */
  const ways = [
    ["all", t("All of them")],
    ["any", t("Any one of them")],
  ];
  const way = choice(ways, match, () => {}, t("Conditions that must hold"));
  const conditions = conditionList(await columnsOf(slug), filters, (count) => {
    way.hidden = count < 2;
  });
  const add = () => conditions.add().querySelector("select")?.focus();
  if (!filters.length) add();
  const adder = actionButton("button.small", [icon("plus"), t("Add a condition")], add);
  const submit = () => apply({ filters: conditions.read(), match: way.hidden ? "all" : way.value });
  builder(t("Filter"), [conditions.element, h(".actions", null, adder, way)], submit, { kind: "wide" });
}

/** @type {(columns: Column[], shape: Shape, apply: Apply) => void} */
export function sortBuilder(columns, shape, apply) {
  /** @type {import("../lib/controls.js").Choice[]} */
  const fields = columns.filter(isSortable).map((column) => [column.name, headingOf(column)]);
  /** @type {import("../lib/controls.js").Choice[]} */
  const directions = [
    ["asc", t("Ascending")],
    ["desc", t("Descending")],
  ];
  /** @type {Set<Sort>} */
  const sorts = new Set();
  const list = h(".stack");
  const unused = () => fields.find(([name]) => ![...sorts].some(({ field }) => field === name)) ?? fields[0];
  const adder = actionButton("button.small", [icon("plus"), t("Add a sort")], () => add().focus());

  /** @param {Sort} sort */
  function add(sort = { field: unused()[0], direction: "asc" }) {
    const remove = () => {
      sorts.delete(sort);
      row.remove();
      adder.hidden = false;
      adder.focus();
    };
    const first = choice(fields, sort.field, (field) => Object.assign(sort, { field }), t("Field"));
    const second = choice(
      directions,
      sort.direction,
      (direction) => Object.assign(sort, { direction }),
      t("Direction"),
    );
    const row = h(".sort-row", null, first, second, iconButton("close", t("Remove this sort"), remove));
    list.append(row);
    adder.hidden = sorts.add(sort).size >= MAX_SORTS;
    return first;
  }

  for (const sort of shape.sort) add({ ...sort });
  if (!sorts.size) add();
  builder(t("Sort"), [list, h(".actions", null, adder)], () => apply({ sort: [...sorts] }));
}

/** @type {(columns: Column[], shown: Column[], apply: Apply) => void} */
export function columnBuilder(columns, shown, apply) {
  const isShown = (/** @type {Column} */ { name }) => shown.some((column) => column.name === name);
  const list = h("ul.column-list");
  const status = h("p.unseen", { role: "status" });
  const entries = [...shown, ...columns.filter((column) => !isShown(column))].map((column) => {
    const name = headingOf(column);
    const box = h("input", { type: "checkbox", checked: isShown(column) });
    const move = (/** @type {number} */ step) => () => {
      const from = entries.findIndex((entry) => entry.box === box);
      if (!entries[from + step]) return;
      entries.splice(from + step, 0, ...entries.splice(from, 1));
      draw();
      fill(status, t("{name} is at position {position}.", { name, position: from + step + 1 }));
      element.scrollIntoView({ block: "nearest" });
    };
    const element = h(
      "li",
      null,
      h("label.check", null, box, userText(name)),
      iconButton("up", t("Move {name} up", { name }), move(-1)),
      iconButton("expand", t("Move {name} down", { name }), move(1)),
    );
    return { name: column.name, box, element };
  });
  function draw() {
    arrange(
      list,
      entries.map(({ element }) => element),
    );
  }
  const submit = () => {
    const ticked = entries.filter(({ box }) => box.checked).map(({ name }) => name);
    if (!ticked.length) throw new Error(t("Choose at least one column."));
    return apply({ columns: ticked });
  };
  draw();
  builder(t("Columns"), [list, status], submit);
}
