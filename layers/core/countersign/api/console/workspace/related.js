// The records at the far end of one to-many relation, a page at a time.

import { tool } from "../lib/api.js";
import { toastWithUndo } from "../lib/changes.js";
import { fill, h, userText } from "../lib/dom.js";
import { formatCount, t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { clickEnds } from "../lib/redraw.js";
import { schemaOf } from "../lib/schema.js";
import { actionButton, dialog, iconButton, labelled, listTable, load } from "../lib/ui.js";
import { recordAddress, titleOf } from "./columns.js";
import { pager } from "./pager.js";
import { showValue, valueControl } from "./values.js";

const PAGE = 10;
const FIELDS_SHOWN = 4;

/**
 * @typedef {import("./columns.js").WorkspaceObject} WorkspaceObject
 * @typedef {{name: string, inverse_name: string}} Relation
 * @typedef {{total: number, mayLink: boolean}} Facts
 */

/**
 * @param {{object: string, record: string}} named The near record.
 * @param {Relation} relation
 * @param {WorkspaceObject} far
 */
export function relatedList(named, relation, far) {
  const [count, host] = [h("small.muted"), h(".stack")];
  const pages = pager(PAGE, () => refresh?.(), `related ${relation.name}`);
  /** @type {Facts} */
  let facts;
  /** @type {(() => void) | undefined} */
  let refresh;

  /** @param {{add?: string[], remove?: string[]}} edit */
  async function link(edit) {
    const { change } = await tool("link_records", { ...named, relation: relation.name, ...edit });
    toastWithUndo(t("Saved"), change);
  }

  function linkForm() {
    const [control, read] = valueControl({ type: "link", object: far.slug, many: true, name: relation.name });
    control.required = true;
    const options = { submit: () => link({ add: read() }), submitLabel: t("Save") };
    dialog(t("Link records"), labelled(userText(relation.name), control), options);
  }

  /** @type {(reference: string, title: string) => HTMLElement} */
  function unlinker(reference, title) {
    const unlink = () => link({ remove: [reference] }).then(() => adder.focus());
    const button = iconButton("close", t("Unlink {name}", { name: title }), unlink);
    button.dataset.key = `unlink ${relation.name} ${reference}`;
    return h(".row-actions", null, button);
  }

  async function render() {
    if (!facts.total) return h("p.muted", null, t("Nothing is linked yet."));
    const schema = await schemaOf(far.slug);
    const fields = schema.fields.slice(0, FIELDS_SHOWN);
    const filters = [{ field: relation.inverse_name, op: "eq", value: named.record }];
    const page = await pages.read({ object: far.slug, filters, fields: fields.map(({ name }) => name) });
    await clickEnds();
    pages.draw(page);
    const rows = page.records.map((row) => {
      const title = titleOf(schema, row);
      const attributes = { href: recordAddress(far, row.record), "data-key": `${relation.name} ${row.record}` };
      return [
        h("a", attributes, userText(title)),
        ...fields.slice(1).map((field) => showValue(field, row.values[field.name])),
        facts.mayLink && unlinker(row.record, title),
      ];
    });
    pages.element.hidden = page.starts.length === 1 && !page.next_cursor;
    return listTable([...fields.map(({ name }) => name), null], rows);
  }

  const adder = actionButton("button.quiet.small", [icon("plus"), t("Link records")], linkForm);
  const header = h("header", null, h("h2", null, userText(relation.name)), count, adder);

  /** @param {Facts} latest */
  function draw(latest) {
    facts = latest;
    fill(count, formatCount(facts.total));
    adder.hidden = !facts.mayLink;
    if (!facts.total || !refresh) pages.element.hidden = true;
    if (refresh) refresh();
    else refresh = load(host, render);
  }

  return { element: h("section.related", { "aria-label": relation.name }, header, host, pages.element), draw };
}
