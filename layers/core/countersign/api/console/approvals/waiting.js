// Every card that waits for the person, or that they wait for.

import { get } from "../lib/api.js";

/** @typedef {import("./signatures.js").Confirmation} Confirmation */

/** @returns {Promise<Confirmation[]>} */
export async function waitingCards() {
  let page = await get("/approvals");
  const cards = page.items;
  while (page.next_cursor) {
    page = await get("/approvals", { cursor: page.next_cursor });
    cards.push(...page.items);
  }
  return cards;
}
