// Follows the person's own requests, and says when one is sent to its approvers and when they have decided it.

import { announce, events, get, settled } from "../lib/api.js";
import { h, userText } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { toast } from "../lib/ui.js";
import { isBlocked, isOwn, isWithApprovers, requirementText, signatureLine } from "./signatures.js";

/** @typedef {import("./signatures.js").Confirmation} Confirmation */

/** @type {Set<string>} The ids of the person's cards that were last seen with their approvers. */
const awaited = new Set();

/**
 * @param {Confirmation} card
 * @param {unknown[]} lines
 */
function tell(card, lines) {
  const open = () => {
    element.parentElement?.remove();
    location.hash = `#/inbox/${card.confirmation_id}`;
  };
  const element = h(".notice", null, lines);
  toast([element, h("button.small", { onclick: open }, t("See the request"))], isBlocked(card) ? "danger" : "plain");
}

/** @param {Confirmation} card */
function tellSent(card) {
  awaited.add(card.confirmation_id);
  const reasons = card.waiting_for.map((requirement) => h("p", null, requirementText(requirement)));
  tell(card, [h("strong", null, t("Sent for approval. Nothing has changed yet.")), reasons]);
  announce("cards");
}

/** @param {string} id Of a card that is no longer listed as waiting. */
async function tellOutcome(id) {
  /** @type {Confirmation} */
  const card = await get(`/approvals/${id}`);
  if (card.status === "pending") return;
  const { turn } = await settled(card.task_id);
  if (turn.changes.length) announce("changed");
  if (!card.signatures.length || location.hash.startsWith("#/inbox")) return;
  const title = turn.changes.length ? t("Your request was approved and has run.") : t("Your request did not run.");
  const label = h("p", null, userText(card.writes[0].label));
  tell(card, [h("strong", null, title), label, card.signatures.slice(-1).map(signatureLine)]);
}

/** @param {Confirmation[]} waiting The inbox as it is now. */
export function followRequests(waiting) {
  const current = waiting.filter((card) => isOwn(card) && isWithApprovers(card)).map((card) => card.confirmation_id);
  const gone = [...awaited].filter((id) => !current.includes(id));
  for (const id of current) awaited.add(id);
  for (const id of gone) {
    awaited.delete(id);
    tellOutcome(id).catch(() => awaited.add(id)); // It is tried again with the next reading of the inbox.
  }
}

events.addEventListener("held", (event) => tellSent(/** @type {CustomEvent<Confirmation>} */ (event).detail));
