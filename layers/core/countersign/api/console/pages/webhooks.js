// #/webhooks: the person's webhooks, or everyone's for those who manage the workspace. #/webhooks/<id> is one's log.

import { get, post, send } from "../lib/api.js";
import { explanation, retryButton, statusBadge } from "../lib/deliveries.js";
import { h, userText } from "../lib/dom.js";
import { formatCount, t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { showOnce } from "../lib/secret.js";
import {
  actionButton,
  badge,
  dialog,
  empty,
  iconButton,
  labelled,
  listTable,
  load,
  pageHeader,
  when,
} from "../lib/ui.js";

/**
 * @typedef {"card.raised" | "card.decided" | "change.made"} WebhookEvent
 * @typedef {{id: string, url: string, events: WebhookEvent[], owner: string}} Webhook
 * @typedef {import("../lib/deliveries.js").Delivery & {event: WebhookEvent, created_at: string}} LoggedEvent
 */

const EVENTS = {
  "card.raised": t("A card is raised"),
  "card.decided": t("A card is decided"),
  "change.made": t("A change is made"),
};

/** @param {string} url */
const address = (url) => h("bdi.address", { dir: "ltr" }, url);

/** @param {() => void} onCreated */
function webhookForm(onCreated) {
  const url = h("input", { type: "url", required: true, maxlength: 2000, dir: "ltr", placeholder: "https://" });
  const boxes = Object.keys(EVENTS).map((value) => h("input", { type: "checkbox", value, checked: true }));
  const submit = async () => {
    const events = boxes.filter((box) => box.checked).map((box) => box.value);
    if (!events.length) throw new Error(t("Choose at least one event."));
    const { secret } = await post("/webhooks", { url: url.value, events });
    onCreated();
    setTimeout(() => showOnce(t("The webhook's signing secret"), secret)); // once this form has closed
  };
  const choices = Object.values(EVENTS).map((text, index) => h("label.check", null, boxes[index], text));
  const fields = [
    labelled(t("Address"), url, t("It gets ids and labels, and only of what you may read.")),
    h("fieldset.form-part", null, h("legend", null, t("Events")), choices),
  ];
  const options = { submit, submitLabel: t("Create") };
  dialog(t("New webhook"), fields, options);
}

/**
 * @param {Webhook} webhook
 * @param {() => void} onDeleted
 */
function confirmDelete({ id, url }, onDeleted) {
  const submit = () => send("DELETE", `/webhooks/${id}`).then(onDeleted);
  const body = [address(url), h("p", null, t("Its log is deleted too, and events that still wait are not sent."))];
  const options = { submit, submitLabel: t("Delete"), tone: "danger" };
  dialog(t("Delete the webhook"), body, options);
}

function listPage() {
  const content = h(".stack");

  /** @param {Webhook} webhook */
  const row = (webhook) => [
    address(webhook.url),
    h(
      ".marks",
      null,
      webhook.events.map((event) => badge(EVENTS[event])),
    ),
    userText(webhook.owner),
    h(
      ".row-actions",
      null,
      h("a", { href: `#/webhooks/${webhook.id}` }, t("Deliveries")),
      iconButton("trash", t("Delete the webhook"), () => confirmDelete(webhook, refresh)),
    ),
  ];

  /** @type {() => void} */
  const refresh = load(content, async () => {
    const { items } = await get("/webhooks");
    const hint = t("A webhook tells your own program when a card is raised or decided, or a change is made.");
    if (!items.length) return empty("send", t("No webhooks yet"), hint);
    return listTable([t("Address"), t("Events"), t("Owner"), ""], items.map(row));
  });
  const add = actionButton("button.primary", [icon("plus"), t("New webhook")], () => webhookForm(refresh));
  return [pageHeader(t("Webhooks"), add), content];
}

/**
 * @param {string} id
 * @param {string | undefined} cursor
 */
function logPage(id, cursor) {
  const content = h(".stack");

  /** @param {LoggedEvent} delivery */
  const row = (delivery) => [
    EVENTS[delivery.event],
    when(delivery.created_at),
    h(".delivery", null, statusBadge(delivery), explanation(delivery)),
    formatCount(delivery.attempts),
    retryButton(delivery, refresh),
  ];

  /** @type {() => void} */
  const refresh = load(content, async () => {
    const [log, all] = await Promise.all([get(`/webhooks/${id}/deliveries`, { cursor }), get("/webhooks")]);
    const { url } = all.items.find((/** @type {Webhook} */ webhook) => webhook.id === id);
    const table = listTable([t("Event"), t("When"), t("Status"), t("Attempts"), ""], log.items.map(row));
    return [
      address(url),
      log.items.length ? table : empty("send", t("Nothing has been sent in the last 7 days")),
      log.next_cursor && h("a", { href: `#/webhooks/${id}/${log.next_cursor}` }, t("Older deliveries")),
    ];
  });
  return [pageHeader(t("Deliveries"), actionButton("button", t("Refresh"), refresh)), content];
}

/** @param {{path: string[]}} context */
export function page({ path: [id, cursor] }) {
  return id ? logPage(id, cursor) : listPage();
}
