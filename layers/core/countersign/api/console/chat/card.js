// The approval card. Its labels and previews are the server's.

import { hasSigned, heldTitle, isBlocked, isOwn, needsViewer, noteSentOn, proposedBy, standing } from "../approvals/signatures.js";
import { announce, get, post, preview, request, settled } from "../lib/api.js";
import { previewOf } from "../lib/changes.js";
import { fill, h, userText } from "../lib/dom.js";
import { t, tn, tNodes } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { actionButton, badge, dialog, errorNote, labelled, when } from "../lib/ui.js";
import { editCall, isEditable } from "./call-editor.js";
import { fieldsOf, formatWith } from "./record-fields.js";

const TITLES = {
  pending: t("Your sign-off is needed"),
  approved: t("Approved"),
  declined: t("Declined"),
  superseded: t("Replaced by a newer message. Nothing ran."),
  expired: t("Expired. Nothing ran."),
  stale: t("The data changed first. Nothing ran."),
  canceled: t("Stopped. Nothing ran."),
};
const ACTION_ICONS = { create: "plus", update: "edit", delete: "trash" };

const POLL_MS = 700;
const MAX_COMMENT = 1000;

const CLOSED = {
  confirmation_superseded: "superseded",
  confirmation_expired: "expired",
  confirmation_canceled: "canceled",
};

/** The status that a refused decision says the card has, if it no longer waits. */
export const closedAs = ({ code, details }) => (code === "already_decided" ? details.status : CLOSED[code]);

/** `onDecided` gets the Turn that follows the decision, or as much of one as a card that had closed can give.
 * The element's `update` takes the same card as the server has it now. */
export function card(confirmation, onDecided) {
  const pending = confirmation.status === "pending";
  const path = `/approvals/${confirmation.confirmation_id}`;
  const own = isOwn(confirmation);
  let calls = confirmation.writes.map((write) => ({ write, chosen: !write.withheld, fields: [] }));
  const [header, list, signatures] = [h("header"), h("ol"), h(".standing")];
  const comment = h("textarea", { rows: 2, dir: "auto", maxlength: MAX_COMMENT, "data-key": `comment ${confirmation.confirmation_id}` });
  const commentField = labelled(t("Comment (optional)"), comment);
  const failure = h(".card-failure");
  const footer = h("footer");

  function update(latest) {
    if (latest.revision < confirmation.revision || JSON.stringify(latest) === JSON.stringify(confirmation)) return;
    if (!own && latest.revision > confirmation.revision) fill(failure, errorNote({ message: t("The requester has edited this card. Read it again.") }));
    confirmation = latest;
    if (latest.submitted) noteSentOn(latest);
    // Approvers get only the writes that the requester chose, and an edit brings the others back.
    const earlier = new Map(calls.map((call) => [call.write.call_id, call]));
    if (latest.writes.length !== calls.length || latest.writes.some((write) => !earlier.has(write.call_id))) {
      calls = latest.writes.map((write) => earlier.get(write.call_id) ?? { write, chosen: latest.submitted, fields: [] });
      fill(list, calls.map(callItem));
    }
    calls.forEach((call, index) => {
      call.write = latest.writes[index];
      call.chosen &&= !call.write.withheld;
      call.draw();
    });
    readFields();
    drawStanding();
    drawFooter();
  }

  /** A request about an older revision is refused, and the person is then shown the current one. */
  async function onRevision(method, address, body) {
    try {
      return await request(method, address, { body: { revision: confirmation.revision, ...body } });
    } catch (error) {
      if (error.code === "card_edited") await get(path).then(update, () => {}); // an approver may no longer see it
      throw error;
    }
  }

  function readFields() {
    if (!pending && !confirmation.submitted) return;
    fieldsOf(calls.map((call) => call.write)).forEach(async (found, index) => {
      const call = calls[index];
      call.fields = await found;
      if (call.fields.length) call.drawPreview();
    });
  }

  const whole = async (write) => (write.abridged ? (await get(path, { call_id: write.call_id })).writes[0] : write);

  /** An approver cannot open the task, but repeating their signature changes nothing and gives its turn. */
  async function turnAfter(answer, decision) {
    if (own) return answer.status === "running" ? (await settled(answer.task_id)).turn : answer;
    while (answer.status === "running") {
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      answer = await post("/ai-v2/chat/resume", decision);
    }
    return answer;
  }

  async function decide(approved) {
    const chosen = { call_ids: calls.filter((call) => call.chosen).map(({ write }) => write.call_id) };
    const choice = own ? approved && chosen : { reason: comment.value.trim() || null };
    element.parentElement.closest("[tabindex]")?.focus({ preventScroll: true }); // the card is about to go
    element.inert = true;
    if (approved && confirmation.waiting_for.length) noteSentOn(confirmation);
    fill(failure);
    try {
      const { confirmation_id, revision } = confirmation;
      const decision = { confirmation_id, revision, approved, ...choice };
      const answer = await onRevision("POST", "/ai-v2/chat/resume", decision);
      announce("cards");
      const turn = await turnAfter(answer, decision);
      if (turn.confirmation?.confirmation_id === confirmation_id && turn.confirmation.status === "pending") update(turn.confirmation);
      if (turn.changes.length) announce("changed");
      onDecided(turn);
    } catch (error) {
      const status = closedAs(error);
      if (!status) throw error;
      const closed = { ...confirmation, status, waiting_for: [] };
      onDecided({ confirmation: confirmation.submitted ? await get(path).catch(() => closed) : closed, changes: [], error: error.code === "already_decided" ? error : null });
    } finally {
      element.inert = false;
      announce("cards");
    }
  }

  function drawStanding() {
    const waits = pending && !needsViewer(confirmation);
    // The buttons stay in view on a long card, so it says how many writes they decide.
    const count = calls.length > 1 && [tn("{count} change.", "{count} changes.", calls.length), " "];
    const title = h("h3", null, heldTitle(confirmation) ?? TITLES[confirmation.status]);
    fill(header, icon(pending && !waits ? "sign" : "clock"), h("div", null, title, pending && h("small", null, count, t("Nothing has changed yet."))));
    fill(signatures, proposedBy(confirmation), standing(confirmation));
    element.classList.toggle("goes-on", own && !waits && confirmation.waiting_for.length > 0);
    element.classList.toggle("waits", waits);
    element.classList.toggle("blocked", waits && isBlocked(confirmation));
    commentField.hidden = hasSigned(confirmation);
  }

  function drawFooter() {
    const chosen = calls.filter((call) => call.chosen);
    const some = t("Approve {part} of {whole}", { part: chosen.length, whole: calls.length });
    const all = own && confirmation.waiting_for.length ? t("Approve and send to approvers") : t("Approve");
    const label = own && chosen.length < calls.length ? some : all;
    const tone = chosen.some(({ write }) => write.tier === "DANGER") ? "danger" : "primary";
    const showError = (error) => fill(failure, errorNote(error));
    const approve = actionButton(`button.${tone}`, [icon("sign"), label], () => decide(true), showError);
    approve.disabled = own ? !chosen.length : chosen.length < calls.length;
    const refuse = (text) => actionButton("button", text, () => decide(false), showError);
    fill(
      footer,
      failure,
      h("small.muted", null, tNodes("Expires {when}", { when: when(confirmation.expires_at) })),
      needsViewer(confirmation) ? [refuse(t("Decline")), approve] : own && refuse(t("Withdraw")),
    );
  }

  function callItem(call) {
    const item = h("li.call");
    const choose = (event) => {
      call.chosen = event.target.checked;
      item.classList.toggle("left-out", !call.chosen);
      drawFooter();
    };
    const edit = async () => {
      let { revision } = confirmation; // the one that the form was filled from
      const write = await whole(call.write);
      if (write.abridged) throw new Error(t("This change is too large to edit here."));
      const others = calls.filter((other) => other !== call).map((other) => other.write);
      await editCall(write, others, async (args) => {
        try {
          update(await onRevision("PATCH", path, { revision, edits: { [write.call_id]: args } }));
        } catch (error) {
          if (error.code === "card_edited") revision = confirmation.revision; // they have now been told
          throw error;
        }
        fill(failure);
        announce("cards");
        setTimeout(() => item.querySelector("button")?.focus()); // once the editor has closed
      });
    };
    // A long edit has no preview until it runs, but a dry run can show it as a job.
    const showAll = async () => {
      const write = await whole(call.write);
      dialog(userText(write.label), previewOf(write.unchecked ? await preview(write.tool, write.args) : write.preview));
    };
    const shown = () => previewOf(call.write.preview, formatWith(call.fields));
    call.drawPreview = () => item.lastChild.replaceWith(shown());
    call.draw = () => {
      const { write } = call;
      const several = pending && !confirmation.submitted && calls.length > 1;
      item.classList.toggle("dangerous", write.tier === "DANGER");
      item.classList.toggle("left-out", several && !call.chosen);
      const title = h(
        "label.call-title",
        null,
        several ? h("input", { type: "checkbox", checked: call.chosen, disabled: write.withheld, onchange: choose }) : icon(ACTION_ICONS[write.action]),
        h("strong", null, userText(write.label)),
      );
      const marks = [write.edited && badge(t("Edited"), "info"), write.tier === "DANGER" && badge(t("Danger"), "danger")];
      const buttons = [
        pending && own && isEditable(write) && actionButton("button.small", t("Edit"), edit),
        (write.abridged || (pending && write.unchecked)) && actionButton("button.small", t("Preview"), showAll),
      ];
      fill(item, h(".call-head", null, title, marks, buttons), shown());
    };
    call.draw();
    return item;
  }

  const element = h(
    `section.card.${confirmation.status}`,
    { "aria-label": t("Approval card") },
    header,
    fill(list, calls.map(callItem)),
    signatures,
    pending && !own && commentField,
    pending && footer,
  );
  readFields();
  drawStanding();
  drawFooter();
  return Object.assign(element, { update });
}
