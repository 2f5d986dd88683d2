// #/objects/<slug>/records/<number>: a record's fields, its related lists and its timeline.

import { events, tool } from "../lib/api.js";
import { confirmThenCall, toastWithUndo } from "../lib/changes.js";
import { fill, h, userText } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { arrange, clickEnds, partsByKey } from "../lib/redraw.js";
import { schemaOf } from "../lib/schema.js";
import { actionButton, empty, load, pageHeader } from "../lib/ui.js";
import { listAddress } from "./address.js";
import { valueCell } from "./cells.js";
import { allColumns, headingOf, reaches, titleOf } from "./columns.js";
import { eraseButton } from "./erase.js";
import { timeline } from "./history.js";
import { recordForm } from "./record.js";
import { relatedList } from "./related.js";

/**
 * @typedef {import("./columns.js").App} App
 * @typedef {import("./columns.js").Row} Row
 * @typedef {import("./columns.js").Schema} Schema
 * @typedef {import("./columns.js").WorkspaceObject} WorkspaceObject
 * @typedef {Record<string, {total: number, records: import("./pickers.js").Link[]}>} Links
 * @typedef {{schema: Schema, row: Row, links: Links, relations: import("./related.js").Relation[]}} Read
 */

/** @type {(named: {object: string, record: string}) => Promise<Read>} */
async function read(named) {
  const [schema, whole, { relations }] = await Promise.all([
    schemaOf(named.object),
    tool("get_record", named),
    tool("list_relations", { object: named.object }),
  ]);
  const sides = Object.entries(/** @type {Links} */ (whole.links));
  const stamps = schema.system_fields.map(({ name }) => [name, whole[name.toLowerCase().replace(" ", "_")]]);
  const row = {
    ...whole,
    values: { ...Object.fromEntries(stamps), ...whole.values },
    links: Object.fromEntries(sides.map(([name, { records }]) => [name, records])),
    more_links: sides.filter(([, { total, records }]) => total > records.length).map(([name]) => name),
  };
  return { schema, row, links: whole.links, relations };
}

/** @type {(app: App, object: WorkspaceObject) => {element: HTMLElement, draw: (read: Read) => void}} */
function fieldList(app, object) {
  const element = h("dl.panel.facts");
  /** @type {ReturnType<typeof partsByKey<{term: HTMLElement, cell: import("./cells.js").Cell}>>} */
  const partsFor = partsByKey();
  const make = () => ({ term: h("dt"), cell: valueCell(app, object, "dd") });
  /** @param {Read} read */
  function draw({ schema, row }) {
    const columns = allColumns(schema).filter(({ many }) => !many);
    const parts = partsFor(columns.map((column) => [column.slug ?? [column.name], make]));
    parts.forEach(({ term, cell }, index) => {
      fill(term, userText(headingOf(columns[index])));
      cell.draw(columns[index], row);
    });
    arrange(
      element,
      parts.flatMap(({ term, cell }) => [term, cell.element]),
    );
  }
  return { element, draw };
}

/** @type {(app: App, named: {object: string, record: string}) => {element: HTMLElement, draw: (read: Read, mayLink: boolean) => void}} */
function relatedLists(app, named) {
  const element = h(".related-lists");
  /** @type {ReturnType<typeof partsByKey<ReturnType<typeof relatedList>>>} */
  const listsFor = partsByKey();
  /** @type {(read: Read, mayLink: boolean) => void} */
  function draw({ schema, links, relations }, mayLink) {
    const sides = schema.relations.flatMap(({ name, object, many }) => {
      const relation = relations.find((other) => other.name === name);
      const far = app.objects.find((other) => other.name === object);
      return many && relation && far && links[name] ? [{ relation, far }] : [];
    });
    const lists = listsFor(sides.map((side) => [side, () => relatedList(named, side.relation, side.far)]));
    for (const [index, list] of lists.entries()) list.draw({ total: links[sides[index].relation.name].total, mayLink });
    arrange(
      element,
      lists.map((list) => list.element),
    );
  }
  return { element, draw };
}

/** @type {(app: App, object: WorkspaceObject, number: string, signal: AbortSignal) => HTMLElement} */
export function recordPage(app, object, number, signal) {
  const reference = `#${number}`;
  const named = { object: object.slug, record: reference };
  /** @type {Read} */
  let shown;
  let [latest, isGone] = [0, false];
  const leave = () => {
    isGone = true;
    location.replace(listAddress(object));
  };
  const onDone = (/** @type {{change: string}} */ { change }) => {
    leave();
    toastWithUndo(t("Deleted"), change);
  };
  const options = { submitLabel: t("Delete"), tone: "danger", onDone };
  const edit = actionButton("button", [icon("edit"), t("Edit")], () => recordForm(object, shown.schema, shown.row));
  const remove = actionButton("button", [icon("trash"), t("Delete")], () =>
    confirmThenCall("delete_record", named, options),
  );
  const ask = actionButton("button", [icon("chat"), t("Ask about this")], () => app.askAbout({ object, reference }));
  const title = h("span");
  const heading = [title, " ", h("bdi.muted", { dir: "ltr" }, reference)];
  const header = pageHeader(heading, ask, edit, remove, eraseButton(app, object, reference, leave));
  const [fields, related, history] = [fieldList(app, object), relatedLists(app, named), timeline(named)];
  const past = h(
    "section.record-history",
    { "aria-label": t("History") },
    h("h2", null, t("History")),
    history.element,
  );
  const body = h(".record-body", null, h(".stack", null, fields.element, related.element), past);
  const host = h(".stack");

  async function render() {
    const attempt = ++latest;
    const [found, changes] = await Promise.all([read(named), history.read()]).catch((error) => {
      if (error.code !== "not_found") throw error;
      return [];
    });
    if (!found) return empty("search", t("There is no such record"), t("It was deleted, or you may not see it."));
    await clickEnds();
    if (attempt !== latest || signal.aborted) return [header, body];
    shown = found;
    const name = titleOf(shown.schema, shown.row);
    fill(title, name !== reference && userText(name));
    document.title = `${name} · ${object.name} · Countersign`;
    edit.hidden = !reaches(app, object.levels.update, shown.row);
    remove.hidden = !reaches(app, object.levels.delete, shown.row);
    fields.draw(shown);
    related.draw(shown, !edit.hidden);
    history.draw(changes);
    return [header, body];
  }

  const refresh = load(host, render);
  // A deletion is announced just before this page learns that it was its own.
  events.addEventListener("changed", () => setTimeout(() => isGone || signal.aborted || refresh()), { signal });
  const back = h("a.back", { href: listAddress(object) }, icon("previous"), userText(object.name));
  return h(".record-page", null, back, host);
}
