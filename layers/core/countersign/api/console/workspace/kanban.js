// Records in a lane for each option. A card moves by dragging, or with its select for the keyboard.

import { tool } from "../lib/api.js";
import { h, userText } from "../lib/dom.js";
import { formatCount, t } from "../lib/i18n.js";
import { badge, onPicked, paged, toast } from "../lib/ui.js";
import { recordDetails, titleOf } from "./record.js";
import { updateRecord } from "./saving.js";
import { optionBadge, showValue, valueControl } from "./values.js";

const PAGE = 25;
const LANES_AT_ONCE = 6;

export async function kanban({ app, object, schema, view, columns }, state) {
  const group = schema.fields.find((field) => field.name === view.group_by);
  if (!group) throw new Error(t("This board's field is turned off."));
  const facts = columns.filter((column) => schema.fields.slice(1).includes(column) && column !== group).slice(0, 3);
  const movable = object.levels.update !== "none" && !group.read_only;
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
    onPicked(select, () => move({ record, from }, read()));
    select.dataset.key = `move ${record.record}`;
    const shown = facts.filter((field) => record.values[field.name] != null);
    const title = titleOf(schema, record);
    return h(
      "li.panel",
      { draggable: String(movable), ondragstart: () => (dragged = { record, from }), ondragend: () => (dragged = null) },
      h("button.cell", { onclick: () => recordDetails(app, object, record.record, title) }, h("strong", null, userText(title))),
      shown.map((field) => h("small.muted", { title: field.name }, showValue(field, record.values[field.name]))),
      movable && select,
    );
  }

  async function lane(option) {
    const filter = option == null ? { field: group.name, op: "empty" } : { field: group.name, op: "eq", value: option };
    let total;
    const cards = await paged(async (cursor) => {
      const query = { object: object.slug, view: view.name, filters: [filter], search: state.search || null, limit: PAGE, cursor };
      const page = await tool("query_data", query);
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
      h("h2", null, option == null ? badge(t("None")) : optionBadge(group, option), h("small.muted", null, total)),
      h("ul", null, cards),
    );
    return element;
  }

  const options = [...group.options, null];
  const lanes = [];
  while (options.length) lanes.push(...(await Promise.all(options.splice(0, LANES_AT_ONCE).map(lane))));
  return h(".board.scrolls", null, lanes);
}
