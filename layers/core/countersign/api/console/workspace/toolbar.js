// The bar above a table or a kanban: its filters, sort and columns, and the buttons of its view.

import { conditionInWords } from "../approvals/conditions.js";
import { fill, h, userText } from "../lib/dom.js";
import { formatCount, t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { keepingFocus } from "../lib/redraw.js";
import { actionButton, badge, iconButton } from "../lib/ui.js";
import { columnBuilder, filterBuilder, sortBuilder } from "./builders.js";
import { titleFor } from "./pickers.js";
import { viewButtons } from "./saved-views.js";

/**
 * @typedef {import("./address.js").Shape} Shape
 * @typedef {import("./columns.js").Column} Column
 * @typedef {Shape & {name: string, type: string, group_by: string | null, usable: boolean, personal?: boolean}} View
 * @typedef {object} Shown What an object's page shows.
 * @property {import("./columns.js").App} app
 * @property {import("./columns.js").WorkspaceObject} object
 * @property {import("./columns.js").Schema} schema
 * @property {View} [view]
 * @property {Shape} shape
 * @property {boolean} isChanged Whether the shape is not the view's own.
 * @property {string} search
 * @property {Column[]} available
 * @property {Column[]} columns
 * @property {object} selection The arguments that find its records.
 */

/**
 * A filter's value as the person chose it: a linked record by its title.
 * @type {(column: Column | undefined, value: unknown) => Node}
 */
function operand(column, value) {
  const element = userText(column?.type === "member" && value === "me" ? t("Me") : value);
  if (typeof value === "boolean") fill(element, value ? t("Yes") : t("No"));
  if (column?.type === "link") titleFor(column.object, String(value)).then((title) => fill(element, title));
  return element;
}

/**
 * @param {import("./builders.js").Apply} apply
 * @param {() => void} reset
 */
export function toolbar(apply, reset) {
  const element = h(".toolbar");
  let drawn = "";

  /** @param {Shown} shown */
  function chips({ shape: { filters, match }, available }) {
    return filters.map((filter, index) => {
      const column = available.find(({ name }) => name === filter.field);
      const remove = async () => {
        await apply({ filters: filters.toSpliced(index, 1) });
        element.querySelector("button").focus();
      };
      const words = conditionInWords(filter, (value) => operand(column, value));
      return [
        index > 0 && match === "any" && h("small.muted", null, t("or")),
        h(
          "span.badge.accent.chip",
          null,
          h("span", null, words),
          iconButton("close", t("Remove this condition"), remove),
        ),
      ];
    });
  }

  /** @param {Shown} shown */
  function content(shown) {
    /** @type {(name: string, text: string, count: number, action: () => unknown) => HTMLElement} */
    const opener = (name, text, count, action) =>
      actionButton("button.quiet.small", [icon(name), text, count > 0 && badge(formatCount(count), "accent")], action);
    const { filters, sort } = shown.shape;
    const builders = {
      filter: opener("filter", t("Filter"), filters.length, () => filterBuilder(shown.object, shown.shape, apply)),
      sort: opener("sort", t("Sort"), sort.length, () => sortBuilder(shown.available, shown.shape, apply)),
      columns: opener("kanban", t("Columns"), 0, () => columnBuilder(shown.available, shown.columns, apply)),
    };
    const keyed = (/** @type {Record<string, HTMLElement | false | undefined>} */ buttons) => {
      for (const [key, button] of Object.entries(buttons)) if (button) button.dataset.key = `toolbar ${key}`;
      return Object.values(buttons);
    };
    return [
      h(".actions", null, keyed(builders)),
      h(".actions", null, keyed(viewButtons(shown, reset))),
      filters.length > 0 && h(".marks", null, chips(shown)),
    ];
  }

  /** @param {Shown} shown */
  function draw(shown) {
    const due = JSON.stringify([
      shown.view,
      shown.shape,
      shown.isChanged,
      shown.search,
      shown.available,
      shown.columns,
    ]);
    if (due === drawn) return;
    drawn = due;
    keepingFocus(element, () => fill(element, content(shown)));
  }

  return { element, draw };
}
