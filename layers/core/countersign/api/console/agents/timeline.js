// One task: what it said, proposed and wrote, beside its event log.

import { card } from "../chat/card.js";
import { announce, events, get, isMoving, post } from "../lib/api.js";
import { previewOf, receipt } from "../lib/changes.js";
import { h, userText } from "../lib/dom.js";
import { goalOf } from "../lib/goals.js";
import { formatCount, formatMoment, t, tc, tNodes } from "../lib/i18n.js";
import { markdown } from "../lib/markdown.js";
import { actionButton, dialog, errorNote, load, paged } from "../lib/ui.js";
import { agentName, cost, statusBadge } from "./words.js";

const POLL_MS = 1000;
const EVENTS = {
  task_created: tc("task", "Created"),
  step_completed: t("Finished a step"),
  step_failed: t("A step failed"),
  approval_requested: t("Asked for sign-off"),
  escalated: t("Sent to approvers"),
  paused: t("Paused"),
  resumed: tc("task", "Resumed"),
  completed: t("Completed"),
  failed: t("Failed"),
  canceled: t("Canceled"),
  rolled_back: t("A change was undone"),
};
const DECISIONS = {
  approved: t("Approved"),
  declined: t("Declined"),
  superseded: t("The card was replaced"),
  expired: t("The card expired"),
  stale: t("The data changed first"),
  canceled: t("The card was withdrawn"),
};

function moment({ event_type: type, payload, created_at: at }) {
  const { status, routed_to: agent } = payload ?? {};
  const routed = agent && t("Given to: {agent}", { agent: agentName(agent) });
  const text = routed || (type === "approval_resolved" ? DECISIONS[status] : EVENTS[type]) || t("Something else happened");
  return h("li", { "data-event": type }, h("span", null, text), h("time.muted", { datetime: at }, formatMoment(at, "medium")));
}

const timeline = (id) =>
  paged(async (cursor) => {
    const page = await get(`/tasks/${id}/events`, { cursor });
    return { ...page, items: page.items.map(moment) };
  }, "li");

const draft = (write) => h("section.panel.call", null, h("strong", null, userText(write.label)), previewOf(write.preview));

function facts(task) {
  const fact = (name, value) => [h("dt", null, name), h("dd", null, value)];
  const outOf = (used, most) => (most ? h("span", null, tNodes("{part} of {whole}", { part: used, whole: most })) : used);
  return h(
    "dl",
    null,
    fact(t("Status"), statusBadge(task.status, task.outcome)),
    fact(t("Agent"), agentName(task.agent)),
    fact(t("Steps"), outOf(formatCount(task.step_count), task.max_steps && formatCount(task.max_steps))),
    fact(t("Cost"), outOf(cost(task.cost_microcents), task.max_cost_cents && cost(task.max_cost_cents * 1e6))),
  );
}

export function taskDetails(app, id) {
  const host = h(".record-details", { tabindex: -1 });
  const element = dialog(t("Task"), host, { kind: "wide" });
  const moved = () => (refresh(), announce("tasks"), announce("cards"));
  let poll;
  const refresh = load(host, async () => {
    const task = await get(`/tasks/${id}`);
    const moments = await timeline(id);
    const { reply, confirmation, changes, error } = task.turn;
    clearTimeout(poll);
    if (isMoving(task)) poll = setTimeout(() => element.open && refresh(), POLL_MS);
    const actions = [
      actionButton("button", t("Open the conversation"), () => (element.close(), app.openConversation(task.conversation_id))),
      !task.completed_at && actionButton("button", t("Cancel the task"), () => post(`/tasks/${id}/cancel`).then(moved)),
    ];
    return [
      h(
        "section.stack",
        null,
        h("p.goal", null, goalOf(task.goal)),
        facts(task),
        reply && markdown(reply),
        error && errorNote(error),
        task.proposals.length > 0 && [h("h3", null, t("Drafts. Nothing was written.")), task.proposals.map(draft)],
        receipt(changes),
        confirmation && card(confirmation, moved),
        h(".actions", null, actions),
      ),
      h("section", null, h("h3", null, t("Timeline")), h("ol.timeline", null, moments)),
    ];
  });
  events.addEventListener("changed", refresh);
  element.addEventListener("close", () => (events.removeEventListener("changed", refresh), announce("cards")));
}
