// Records in a lane for each option. A card moves by dragging, or with its select for the keyboard.

import { tool } from "../lib/api.js";
import { h, userText } from "../lib/dom.js";
import { formatCount, t } from "../lib/i18n.js";
import { badge, onPicked, paged, toast } from "../lib/ui.js";
import { shownValue } from "./cells.js";
import { headingOf, reaches, recordAddress, titleOf } from "./columns.js";
import { COUNTED_AHEAD } from "./pager.js";
import { updateRecord } from "./saving.js";
import { optionBadge, valueControl } from "./values.js";

const PAGE = 25;
const MAX_PAGE = 200;
const LANES_AT_ONCE = 6;

/** `lengths` has how many cards each lane has shown, so that a redraw shows as many again. */
export async function kanban({ app, object, schema, view, shape, columns, selection }, lengths) {
  const group = schema.fields.find((field) => field.name === view.group_by);
  if (!group) throw new Error(t("This board's field is turned off."));
  const others = columns.filter(({ name }) => name !== schema.fields[0].name && name !== group.name);
  const facts = shape.columns.length ? others : others.slice(0, 3);
  const fields = [schema.fields[0], ...facts].map(({ name }) => name);
  let dragged;

  async function move({ record, from }, option) {
    if (option === from) return;
    await updateRecord(object, record, [{ field: group, value: option, seen: from }], record).catch((error) => toast(error.message, "danger"));
  }

  /** `from` is the option of the card's lane, since the view's columns may leave that field out. */
  function card(record, from) {
    const [select, read] = valueControl(group, from);
    const putBack = () => (select.value = from ?? "");
    Object.assign(select, { onblur: putBack, ariaLabel: t("Move to") });
    onPicked(select, () => move({ record, from }, read()).then(putBack));
    select.dataset.key = `move ${record.record}`;
    const shown = facts.map((column) => [column, shownValue(app, column, record)]).filter(([, value]) => value);
    const movable = reaches(app, object.levels.update, record) && !group.read_only;
    const title = titleOf(schema, record);
    return h(
      "li.panel",
      { draggable: String(movable), ondragstart: () => (dragged = { record, from }), ondragend: () => (dragged = null) },
      h("a.title", { href: recordAddress(object, record.record), draggable: "false", "data-key": record.record }, h("strong", null, userText(title))),
      shown.map(([column, value]) => h("small.muted", { title: headingOf(column) }, value)),
      movable && select,
    );
  }

  async function lane(option) {
    const filter = option == null ? { field: group.name, op: "empty" } : { field: group.name, op: "eq", value: option };
    let [total, length] = [null, 0];
    const cards = await paged(async (cursor) => {
      const limit = cursor ? PAGE : Math.min(Math.max(PAGE, lengths.get(option) ?? 0), MAX_PAGE);
      const page = await tool("query_data", { ...selection, also: [filter], fields, limit, cursor, count_up_to: COUNTED_AHEAD });
      lengths.set(option, (length += page.records.length));
      total = formatCount(page.total) + (page.total_capped ? "+" : "");
      return { items: page.records.map((record) => card(record, option)), next_cursor: page.next_cursor };
    }, "li");
    if (option == null && !cards.length) return null;
    const element = h(
      "section.lane",
      {
        "aria-label": option ?? t("None"),
        ondragover: (event) => dragged && (event.preventDefault(), element.classList.add("over")),
        ondragleave: () => element.classList.remove("over"),
        ondrop: () => (element.classList.remove("over"), dragged && move(dragged, option)),
      },
      h("h2", { title: option }, option == null ? badge(t("None")) : optionBadge(group, option), h("small.muted", null, total)),
      h("ul", null, cards),
    );
    return element;
  }

  const options = [...group.options, null];
  const lanes = [];
  while (options.length) lanes.push(...(await Promise.all(options.splice(0, LANES_AT_ONCE).map(lane))));
  return h(".board.scrolls", null, lanes);
}
