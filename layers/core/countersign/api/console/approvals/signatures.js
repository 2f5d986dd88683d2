// What a card says about its second signature: who asked, why it is held, and who has signed.

import { h, userText } from "../lib/dom.js";
import { language, t, tNodes, tn } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { when } from "../lib/ui.js";

/**
 * @typedef {{id: string, name: string}} Person
 * @typedef {{by: Person, approved: boolean, comment: string | null, at: string}} Signature
 * @typedef {{rule: string, remaining: number, approvers: Person[], blocked: boolean, message: string}} Requirement
 * @typedef {object} Confirmation
 * @property {string} confirmation_id
 * @property {string} conversation_id
 * @property {string} task_id
 * @property {string} status
 * @property {number} revision
 * @property {{label: string}[]} writes
 * @property {boolean} background
 * @property {string | null} goal
 * @property {{name: string, key_id: string | null} | null} proposer
 * @property {Person} requested_by
 * @property {string} created_at
 * @property {boolean} submitted
 * @property {Requirement[]} waiting_for
 * @property {Signature[]} signatures
 */

let viewer = { id: "", language: "" };

/** @param {{id: string, language: string}} me The person who is signed in. */
export function showCardsTo(me) {
  viewer = me;
}

/** @param {Confirmation} card */
export const isOwn = (card) => card.requested_by.id === viewer.id;

/** @param {Confirmation} card */
export const hasSigned = (card) => card.signatures.some(({ by }) => by.id === viewer.id);

/** @param {Confirmation} card */
export const isWithApprovers = (card) => card.status === "pending" && card.submitted;

/** @type {Map<string, number>} By card, the revision that this page has sent on to its approvers. */
const sentOn = new Map();

/** @param {Confirmation} card */
export const noteSentOn = (card) => sentOn.set(card.confirmation_id, card.revision);

/**
 * Also true of a copy of the card that was read just before the person approved it.
 * @param {Confirmation} card
 */
export const mayBeWithApprovers = (card) =>
  card.status === "pending" && (card.submitted || sentOn.get(card.confirmation_id) === card.revision);

/** @param {Confirmation} card */
export const isBlocked = (card) => card.waiting_for.some(({ blocked }) => blocked);

/**
 * Whether a waiting card needs this person's decision, and not only other people's.
 * @param {Confirmation} card
 */
export const needsViewer = (card) => (isOwn(card) ? !card.submitted : !hasSigned(card));

/**
 * The heading of a card that has gone to its approvers, or null where the usual one is right.
 * @param {Confirmation} card
 */
export function heldTitle(card) {
  if (!card.submitted) return null;
  if (card.status === "declined") {
    const refused = card.signatures.some(({ approved }) => !approved);
    return refused ? t("Declined. Nothing ran.") : t("Withdrawn. Nothing ran.");
  }
  if (card.status !== "pending") return null;
  if (needsViewer(card)) return t("Your signature is needed");
  if (isBlocked(card)) return t("Too few people can approve this");
  return isOwn(card) ? t("Waiting for approval") : t("You have signed. It waits for others.");
}

/** @param {Signature} signature */
export function signatureLine({ by, approved, comment, at }) {
  const person = h("strong", null, userText(by.name));
  const verdict = approved ? tNodes("Approved by {person}", { person }) : tNodes("Declined by {person}", { person });
  return h(
    approved ? ".signature" : ".signature.refused",
    null,
    icon(approved ? "check" : "close"),
    h(
      "div",
      null,
      h("p", null, verdict, " ", h("small.muted", null, when(at))),
      comment && h("blockquote", null, userText(comment)),
    ),
  );
}

/**
 * Say what a rule still needs. The server says it in the member's language, and the page may be in another.
 * @param {Requirement} requirement
 */
export function requirementText({ rule, remaining, approvers, blocked, message }) {
  if (viewer.language === language) return userText(message);
  if (blocked) return userText(t("{rule}: too few active people who may read all of this can sign it.", { rule }));
  const names = { rule, people: approvers.map(({ name }) => name).join(t(", ")) };
  return userText(
    tn(
      "{rule}: needs {count} signature, from {people}.",
      "{rule}: needs {count} signatures, from {people}.",
      remaining,
      names,
    ),
  );
}

/** @param {Requirement} requirement */
const requirementNote = (requirement) =>
  requirement.blocked
    ? h(".note.danger", null, icon("alert"), requirementText(requirement))
    : h(".note.info", null, icon("people"), requirementText(requirement));

/**
 * Name the outside client that proposed a card. Only a key's name was chosen by the member.
 * @param {Confirmation} card
 */
export function proposedBy({ proposer }) {
  if (!proposer) return null;
  const name = h("strong", null, userText(proposer.name));
  return h(
    "p",
    null,
    proposer.key_id
      ? tNodes("Proposed with the API key {name}", { name })
      : tNodes("Proposed by a client that calls itself {name}", { name }),
  );
}

/**
 * The part of a card that is about its approvers. It is null if no rule has held the card.
 * @param {Confirmation} card
 */
export function standing(card) {
  if (!card.submitted && !card.waiting_for.length) return null;
  const asked = { person: h("strong", null, userText(card.requested_by.name)), when: when(card.created_at) };
  const mayEdit = isOwn(card) && isWithApprovers(card);
  return [
    h("p", null, tNodes("Requested by {person}, {when}", asked)),
    card.signatures.map(signatureLine),
    card.waiting_for.map(requirementNote),
    isBlocked(card) && h("small.muted", null, t("It stays here until an admin changes the rule or its approvers.")),
    mayEdit && h("small.muted", null, t("An edit starts the signatures again, and you must approve it again.")),
  ];
}
