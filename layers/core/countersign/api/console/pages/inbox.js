import { findCard, InboxItem } from "../approvals/inbox-item.js";
import { isOwn } from "../approvals/signatures.js";
import { waitingCards } from "../approvals/waiting.js";
import { events } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { actionButton, empty, load, pageHeader } from "../lib/ui.js";

const AT_ONCE = 50;

function oneCard(app, id, signal) {
  const list = h(".inbox");
  let item;
  const refresh = load(list, async () => {
    const confirmation = item?.closed ? item.confirmation : await findCard(id);
    if (!confirmation) {
      const why = t("It may be meant for someone else, or its requester may have taken it back. You are signed in as {name}.", { name: app.me.name });
      return empty("inbox", t("This card is not waiting for you"), why);
    }
    await (item ??= new InboxItem(app, confirmation)).show(confirmation);
    return item.element;
  });
  events.addEventListener("cards", refresh, { signal });
  events.addEventListener("changed", () => item?.refreshReceipt(), { signal });
  return [pageHeader(t("Request"), h("a", { href: "#/inbox" }, t("See the whole inbox"))), list];
}

export function page({ app, path: [cardId], signal }) {
  if (cardId) return oneCard(app, cardId, signal);
  const items = new Map(); // kept across refreshes, with the ticks and receipts in them
  let most = AT_ONCE; // of each section

  const headings = [t("For you to sign"), t("Your requests")].map((text) => h("h2", null, text));
  const section = (own) => {
    const found = [...items.values()].filter((item) => isOwn(item.confirmation) === own).map((item) => item.element);
    return found.length ? [headings[Number(own)], ...found] : [];
  };

  const list = h(".inbox");
  const showMore = actionButton("button.quiet.small", t("Show more"), () => ((most += AT_ONCE), refresh()));
  const refresh = load(list, async () => {
    const all = await waitingCards();
    const waiting = new Map(all.map((one) => [one.confirmation_id, one]));
    const first = new Set([false, true].flatMap((own) => all.filter((one) => isOwn(one) === own).slice(0, most)));
    const shown = [...waiting].filter(([id, one]) => first.has(one) || items.has(id));
    const more = shown.length < waiting.size;
    for (const [id, item] of items) {
      if (waiting.has(id) || item.closed || item.deciding) continue;
      const latest = item.confirmation.submitted && (await findCard(id));
      if (latest) await item.show(latest);
      else items.delete(id);
    }
    for (const [id, confirmation] of shown) {
      if (!items.has(id)) items.set(id, new InboxItem(app, confirmation));
      items.get(id).show(confirmation);
    }
    if (items.size || more) return [...section(false), ...section(true), ...(more ? [showMore] : [])];
    return empty("inbox", t("Nothing waits for you"), t("Your own cards arrive here, and so do those that you are asked to sign."));
  });
  events.addEventListener("cards", refresh, { signal });
  events.addEventListener("changed", () => items.forEach((item) => item.refreshReceipt()), { signal });
  return [pageHeader(t("Inbox"), h("a", { href: "#/notifications" }, t("Emails"))), list];
}
