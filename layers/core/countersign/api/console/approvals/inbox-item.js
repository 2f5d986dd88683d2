// One card in the inbox. It stays on the page once it is decided, with what came of it.

import { card } from "../chat/card.js";
import { get, settled } from "../lib/api.js";
import { receipt } from "../lib/changes.js";
import { fill, h } from "../lib/dom.js";
import { goalOf } from "../lib/goals.js";
import { t, tc } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { badge, errorNote } from "../lib/ui.js";
import { isOwn } from "./signatures.js";

/**
 * @typedef {import("./signatures.js").Confirmation} Confirmation
 * @typedef {{code: string, message: string}} Failure
 * @typedef {{changes: {change: string}[], confirmation?: Confirmation | null, error?: Failure | null}} Turn
 * @typedef {{openConversation: (id: string) => void}} App
 */

/**
 * Say where the person's own card came from. A direct edit has no conversation worth opening.
 * @param {App} app
 * @param {Confirmation} confirmation
 */
function origin(app, confirmation) {
  const { background, conversation_id: conversation, task_id: task, submitted, waiting_for: rules } = confirmation;
  if (confirmation.proposer) return h("header", null, badge([icon("key"), t("Proposal")], "info"));
  const source = background
    ? badge([icon("agent"), t("Background task")], "info")
    : badge([icon("chat"), tc("kind of task", "Chat")]);
  const open = h(
    "button.quiet.small",
    { onclick: () => app.openConversation(conversation) },
    t("Open the conversation"),
  );
  if (background || !(submitted || rules.length)) return h("header", null, source, open);
  const header = h("header");
  get(`/tasks/${task}`).then(
    ({ kind }) => fill(header, kind === "job" ? badge([icon("edit"), t("Your own edit")]) : [source, open]),
    () => header.remove(),
  );
  return header;
}

/**
 * The card as it is now, or null if this person may not see it.
 * @param {string} id
 * @returns {Promise<Confirmation | null>}
 */
export const findCard = (id) =>
  get(`/approvals/${encodeURIComponent(id)}`).catch((error) => {
    if ([404, 422].includes(error.status)) return null;
    throw error;
  });

export class InboxItem {
  /** Whether it shows an outcome, which no later reading of the inbox changes. */
  closed = false;
  #body = h(".stack");
  /** @type {{change: string}[]} */
  #changes = [];
  /** @type {{update: (latest: Confirmation) => void, inert: boolean} | undefined} */
  #card;

  /**
   * @param {App} app
   * @param {Confirmation} confirmation
   */
  constructor(app, confirmation) {
    this.confirmation = confirmation;
    const { goal } = confirmation;
    const source = isOwn(confirmation) && origin(app, confirmation);
    this.element = h("article", { tabindex: -1 }, source, goal && h("p.muted", null, goalOf(goal)), this.#body);
  }

  /** Whether the person's own decision is on its way. */
  get deciding() {
    return Boolean(this.#card?.inert);
  }

  /** @param {Confirmation} latest */
  async show(latest) {
    if (this.closed || this.deciding) return;
    this.confirmation = latest;
    if (latest.status !== "pending") {
      this.#close(isOwn(latest) ? (await settled(latest.task_id)).turn : { changes: [] }, latest);
    } else if (this.#card) {
      this.#card.update(latest);
    } else {
      this.#card = card(latest, (/** @type {Turn} */ turn) => this.#decided(turn));
      fill(this.#body, this.#card);
    }
  }

  /** A change on the receipt may have been undone or redone since. Only the requester can read its task. */
  async refreshReceipt() {
    if (!this.#changes.length || !isOwn(this.confirmation)) return;
    const task = await get(`/tasks/${this.confirmation.task_id}`).catch(() => null);
    /** @type {Turn["changes"] | undefined} */
    const changes = task?.turn.changes;
    if (!changes?.length || JSON.stringify(changes) === JSON.stringify(this.#changes)) return;
    this.#changes = changes;
    this.#body.querySelector(".receipt")?.replaceWith(receipt(changes));
  }

  /** @param {Turn} turn */
  async #decided(turn) {
    const { confirmation_id: id, submitted } = this.confirmation;
    const same = turn.confirmation?.confirmation_id === id ? turn.confirmation : null; // A next card is another item.
    if (same?.status === "pending") {
      this.confirmation = same;
      return;
    }
    this.closed = true;
    this.#close(turn, same ?? (submitted ? await findCard(id).catch(() => null) : null));
  }

  /**
   * @param {Turn} turn
   * @param {Confirmation | null} closedCard
   */
  #close({ changes, error }, closedCard) {
    if (this.closed && !this.#body.querySelector(".card.pending")) return;
    this.closed = true;
    this.#changes = changes;
    const explained = closedCard?.submitted && closedCard.status !== "approved";
    const failure = isOwn(this.confirmation)
      ? error && errorNote(error)
      : error && !changes.length && h(".note.warning", null, t("It did not run. The requester is told why."));
    const nothing = !closedCard && !changes.length && h(".note", null, t("Nothing was changed."));
    fill(this.#body, closedCard && card(closedCard), receipt(changes), !explained && failure, nothing);
  }
}
