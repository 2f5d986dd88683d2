// Pages of `query_data`, and the buttons that turn them.

import { remember, remembered } from "../lib/address.js";
import { tool } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { iconButton } from "../lib/ui.js";

/** Counting further would read much of a large object for each page. */
export const COUNTED_AHEAD = 1000;
const MAX_COUNTED = 10_000;

/**
 * @typedef {object} Page
 * @property {import("./columns.js").Row[]} records
 * @property {number} total
 * @property {boolean} total_capped
 * @property {string | null} next_cursor
 * @typedef {{cursor?: string, before: number}} Start Where a page starts, and how many records come before it.
 * @typedef {Page & {starts: Start[], asked: string}} PlacedPage
 */

/**
 * @param {number} size
 * @param {() => void} onTurn Asked to read and draw the page again.
 * @param {string} name Tells it from the page's other pagers.
 */
export function pager(size, onTurn, name) {
  /** @type {PlacedPage | undefined} */
  let shown;
  /** @type {Start[]} */
  let wanted = remembered(name)?.starts ?? [{ before: 0 }];

  /** @type {(iconName: string, label: string, to: (page: PlacedPage) => Start[] | false) => HTMLButtonElement} */
  const turner = (iconName, label, to) =>
    iconButton(iconName, label, () => {
      const starts = shown && to(shown);
      if (!starts) return;
      wanted = starts;
      onTurn();
    });
  const previous = turner("previous", t("Previous page"), ({ starts }) => starts.length > 1 && starts.slice(0, -1));
  const next = turner("next", t("Next page"), ({ starts, records, next_cursor: cursor }) =>
    cursor ? [...starts, { cursor, before: starts[starts.length - 1].before + records.length }] : false,
  );
  const range = h("span.muted", { role: "status" });
  const element = h(".pager", null, range, previous, next);

  /**
   * Read the wanted page. A query that differs from the last starts at its first.
   * @param {object} args
   * @param {unknown} [identity] What a cursor belongs to.
   * @returns {Promise<PlacedPage>}
   */
  async function read(args, identity = args) {
    const asked = JSON.stringify(identity);
    for (
      let starts = asked === (shown ?? remembered(name))?.asked ? wanted : wanted.slice(0, 1);
      ;
      starts = starts.slice(0, -1)
    ) {
      const { cursor, before } = starts[starts.length - 1];
      const most = Math.min(MAX_COUNTED, COUNTED_AHEAD * Math.ceil((before + size + 1) / COUNTED_AHEAD));
      const page = await tool("query_data", { ...args, cursor, limit: size, count_up_to: most }).catch((error) => {
        if (error.code !== "invalid_cursor" || !cursor) throw error;
        starts = starts.slice(0, 2); // A colleague has changed the view, so it starts again.
        return { records: [] };
      });
      if (page.records.length || !cursor) return { ...page, starts, asked };
    }
  }

  /**
   * @param {PlacedPage} page
   * @returns {boolean} Whether it is another page than the last that was drawn.
   */
  function draw(page) {
    const isTurned = page.starts.length !== shown?.starts.length;
    [shown, wanted] = [page, page.starts];
    remember(name, { asked: page.asked, starts: page.starts });
    const { before } = page.starts[page.starts.length - 1];
    const last = before + page.records.length;
    const names = { first: before + 1, last, total: Math.max(page.total, last) };
    const text = page.total_capped ? t("{first}–{last} of {total}+", names) : t("{first}–{last} of {total}", names);
    if (range.textContent !== text) range.textContent = text;
    const hadFocus = [previous, next].find((button) => button === document.activeElement);
    previous.disabled = page.starts.length === 1;
    next.disabled = !page.next_cursor;
    if (hadFocus?.disabled) (hadFocus === next ? previous : next).focus();
    element.hidden = !page.records.length;
    return isTurned;
  }

  return { element, read, draw };
}
