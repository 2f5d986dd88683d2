// Several paged lists as one, newest first. A refresh leaves in place each row that has not changed.

import { fill, h, userText } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { actionButton, empty, loading } from "../lib/ui.js";

/**
 * @typedef {{id: string, at: string}} Item
 * @typedef {{items: any[], next_cursor: string | null}} Page
 * @typedef {{fetch: (cursor?: string) => Promise<Page>, row: (item: any) => HTMLElement}} Source
 * @typedef {Source & {items: Item[], cursor?: string | null, requests: number}} Reading A null cursor is the end.
 */

export const PAGE = 25;
const REQUESTS_A_PAGE = 6; // A search may find little in each stretch of the history. Then the person says to go on.

/**
 * Read on until there are enough items for that many pages.
 * @param {Reading} reading
 * @param {number} pages
 * @param {() => boolean} isWanted
 */
async function readOn(reading, pages, isWanted) {
  while (reading.cursor !== null && reading.items.length < pages * PAGE && reading.requests < pages * REQUESTS_A_PAGE) {
    if (!isWanted()) return;
    const page = await reading.fetch(reading.cursor);
    reading.items.push(...page.items);
    Object.assign(reading, { cursor: page.next_cursor, requests: reading.requests + 1 });
  }
}

/**
 * @param {Source[]} sources
 * @param {{nothing: () => HTMLElement, signal: AbortSignal}} options `nothing` stands in for an empty list.
 */
export function feed(sources, { nothing, signal }) {
  const [list, end] = [h("ol.history"), h(".feed-end", null, loading())];
  const element = h(".panel.feed", { tabindex: -1 }, list, end);
  /** @type {Map<string, {state: string, row: HTMLElement}>} */
  let drawn = new Map();
  /** @type {Reading[]} */
  let readings = [];
  let pages = 1;

  /** @param {{item: Item, source: Source}[]} shown */
  function drawRows(shown) {
    const earlier = drawn;
    drawn = new Map();
    for (const { item, source } of shown) {
      const [old, state] = [earlier.get(item.id), JSON.stringify(item)];
      const row = old?.state === state ? old.row : source.row(item);
      row.querySelector("details")?.toggleAttribute("open", Boolean(old?.row.querySelector("details[open]")));
      drawn.set(item.id, { state, row });
    }
    for (const [id, { row }] of earlier) if (drawn.get(id)?.row !== row) row.remove();
    [...drawn.values()].forEach(({ row }, index) => {
      if (list.children[index] !== row) list.insertBefore(row, list.children[index] ?? null);
    });
  }

  const showMore = actionButton("button.quiet.small", null, () => {
    pages += 1;
    return read();
  });

  function draw() {
    const all = readings.flatMap((source) => source.items.map((item) => ({ item, source })));
    all.sort((first, second) => Date.parse(second.item.at) - Date.parse(first.item.at));
    const hadFocus = element.contains(document.activeElement);
    drawRows(all.slice(0, pages * PAGE));
    const isFull = all.length >= pages * PAGE;
    if (all.length > pages * PAGE || readings.some(({ cursor }) => cursor !== null)) {
      fill(showMore, isFull ? t("Show more") : t("Search older changes"));
      if (!showMore.isConnected) fill(end, showMore);
    } else fill(end, all.length === 0 && nothing());
    if (hadFocus && !element.contains(document.activeElement)) element.focus({ preventScroll: true });
  }

  async function read() {
    const own = readings;
    const isWanted = () => own === readings && !signal.aborted;
    try {
      await Promise.all(own.map((reading) => readOn(reading, pages, isWanted)));
      if (isWanted()) draw();
    } catch (error) {
      const again = actionButton("button", t("Try again"), refresh);
      const why = userText(/** @type {Error} */ (error).message);
      if (isWanted()) fill(end, empty("alert", t("This could not be loaded"), why, again));
    }
  }

  function refresh() {
    readings = sources.map((source) => ({ ...source, items: [], requests: 0 }));
    return read();
  }

  refresh();
  return { element, refresh };
}
