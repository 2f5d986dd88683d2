import { card } from "../chat/card.js";
import { events, get } from "../lib/api.js";
import { receipt } from "../lib/changes.js";
import { h } from "../lib/dom.js";
import { goalOf } from "../lib/goals.js";
import { t, tc } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { actionButton, badge, empty, errorNote, load, pageHeader } from "../lib/ui.js";

/** What is left of a card once it has been decided. A next card comes as an item of its own. */
function outcome({ changes, confirmation, error }) {
  const nothing = t("Nothing was changed.");
  const closed = confirmation && confirmation.status !== "pending" && card(confirmation);
  return [closed, receipt(changes), error && errorNote(error), !closed && !changes.length && h(".note", null, nothing)].filter(Boolean);
}

export function page({ app, signal }) {
  const items = new Map(); // kept across refreshes, with the ticks and receipts in them
  const decided = new Set();
  let pages = 1;

  async function waitingCards() {
    const waiting = new Map();
    let cursor;
    for (let read = 0; read < pages && cursor !== null; read++) {
      const page = await get("/approvals", { cursor });
      for (const one of page.items) waiting.set(one.confirmation_id, one);
      cursor = page.next_cursor;
    }
    return { waiting, more: cursor !== null };
  }

  function item(confirmation) {
    const { confirmation_id: id, conversation_id: conversation, background, goal } = confirmation;
    const shown = card(confirmation, (turn) => (decided.add(id), shown.replaceWith(...outcome(turn))));
    const source = background ? badge([icon("agent"), t("Background task")], "info") : badge([icon("chat"), tc("kind of task", "Chat")]);
    const open = h("button.quiet.small", { onclick: () => app.openConversation(conversation) }, t("Open the conversation"));
    return h("article", { tabindex: -1 }, h("header", null, source, open), goal && h("p.muted", null, goalOf(goal)), shown);
  }

  const list = h(".inbox");
  const showMore = actionButton("button.quiet.small", t("Show more"), () => (pages++, refresh()));
  const refresh = load(list, async () => {
    const { waiting, more } = await waitingCards();
    for (const [id, element] of items) {
      if (!waiting.has(id) && !decided.has(id) && !element.querySelector("[inert]")) items.delete(id);
    }
    for (const [id, confirmation] of waiting) {
      if (!items.has(id)) items.set(id, item(confirmation));
      else if (!decided.has(id)) items.get(id).querySelector(".card").update(confirmation);
    }
    if (items.size || more) return [...items.values(), ...(more ? [showMore] : [])];
    return empty("inbox", t("Nothing waits for you"), t("Cards from chat and from automations arrive here."));
  });
  events.addEventListener("cards", refresh, { signal });
  return [pageHeader(t("Inbox")), list];
}
