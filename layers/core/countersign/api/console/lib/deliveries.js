// What a change sends outside, and how far its delivery has come.

import { get, post } from "./api.js";
import { fill, h, userText } from "./dom.js";
import { formatMoment, t, tc } from "./i18n.js";
import { actionButton, badge, dialog } from "./ui.js";

/**
 * @typedef {"queued" | "retrying" | "delivered" | "failed" | "unknown" | "stopped"} Status
 * @typedef {{id: string, status: Status, attempts: number, next_attempt_at: string | null,
 *   error: {code: string, message: string} | null}} Delivery
 */

const FIRST_POLL_MS = 1000;
const LONGEST_POLL_MS = 30_000;

/** @type {Record<Status, [string, string | null]>} */
const STATUSES = {
  queued: [tc("delivery", "Sending"), "info"],
  retrying: [tc("delivery", "Retrying"), "warning"],
  delivered: [tc("delivery", "Delivered"), "accent"],
  failed: [tc("delivery", "Failed"), "danger"],
  unknown: [tc("delivery", "Unknown"), "warning"],
  stopped: [tc("delivery", "Not sent"), null],
};

/** @param {Delivery} delivery */
export const statusBadge = ({ status }) => badge(...STATUSES[status]);

/** @param {{content: Record<string, unknown>}} effect */
export function effectContent({ content }) {
  const rows = Object.entries(content).map(([name, value]) => [
    h("dt", null, userText(name)),
    h("dd", { dir: "auto" }, typeof value === "string" ? value : JSON.stringify(value, null, 2)),
  ]);
  return h("dl.effect", null, rows);
}

/** @param {Delivery} delivery */
export function explanation({ status, error, next_attempt_at: next }) {
  const retry = status === "retrying" && next && t("Next attempt: {when}", { when: formatMoment(next) });
  return error && status !== "queued" && h("small.muted", null, userText(error.message), retry && [" ", retry]);
}

/**
 * @param {Delivery} delivery
 * @param {(latest: Delivery) => void} onRetried
 */
export function retryButton({ id, status, error }, onRetried) {
  const isFinal = error?.code === "stopped_by_undo" || error?.code === "stopped_by_erasure";
  if (status === "queued" || status === "delivered" || isFinal) return null;
  const submit = async () => onRetried(await post(`/deliveries/${id}/retry`));
  const submitLabel = t("Send again");
  const risk = t("It may already have arrived. If the receiver does not recognise a repeat, it will get it twice.");
  const options = { submit, submitLabel, tone: "danger" };
  const warn = () => dialog(submitLabel, h("p", null, risk), options);
  return actionButton("button.small", submitLabel, status === "unknown" ? warn : submit);
}

/**
 * An effect's status, which keeps itself current while it is on the page and still being tried.
 * @param {Delivery} first
 */
export function deliveryStatus(first) {
  const element = h(".delivery", { role: "status" });
  let timer = 0;
  let drawn = "";

  /**
   * @param {Delivery} delivery
   * @param {number} wait
   */
  function show(delivery, wait = FIRST_POLL_MS) {
    if (drawn !== JSON.stringify(delivery))
      fill(element, statusBadge(delivery), explanation(delivery), retryButton(delivery, show));
    drawn = JSON.stringify(delivery);
    clearTimeout(timer);
    if (!delivery.next_attempt_at) return;
    const poll = async () =>
      show(await get(`/deliveries/${delivery.id}`).catch(() => delivery), Math.min(2 * wait, LONGEST_POLL_MS));
    timer = setTimeout(() => element.isConnected && poll(), wait);
  }

  show(first);
  return element;
}
