// The list of tasks, and the form that starts one in the background.

import { tooLong } from "../chat/conversation.js";
import { announce, get, isMoving, post } from "../lib/api.js";
import { h, userText } from "../lib/dom.js";
import { goalOf } from "../lib/goals.js";
import { t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { actionButton, dialog, empty, labelled, paged, when } from "../lib/ui.js";
import { taskDetails } from "./timeline.js";
import { AUTONOMY, cost, KINDS, statusBadge } from "./words.js";

const PAGE = 25;
const POLL_MS = 3000;
const ICONS = { chat: "chat", background: "agent", job: "table" };
let poll;

/** Those who manage agents may stop another person's task, though they cannot read it. */
function cancelButton(task) {
  const submitLabel = t("Cancel the task");
  const submit = () => post(`/tasks/${task.id}/cancel`).then(() => (announce("tasks"), announce("cards")));
  const effect = t("What it has already changed stays. {name} is told that you canceled it.", { name: task.owner });
  const ask = () => dialog(submitLabel, h("p", null, effect), { submit, submitLabel, tone: "danger" });
  const button = actionButton("button.quiet.small", submitLabel, ask);
  button.dataset.key = task.id;
  return button;
}

/** The server keeps another person's goal from us, and their task cannot be opened. */
function entry(app, task) {
  const title = h("strong", null, task.goal ? goalOf(task.goal) : KINDS[task.kind]);
  const open = { "data-key": task.id, onclick: () => taskDetails(app, task.id) };
  const facts = [task.goal && [KINDS[task.kind], " · "], userText(task.owner), " · ", when(task.created_at)];
  return h(
    "li.entry",
    null,
    h("span.avatar", null, icon(ICONS[task.kind])),
    h(".entry-text", null, task.goal ? h("button.link", open, title) : title, h("small.muted", null, facts)),
    task.cost_microcents > 0 && h("small.muted", null, cost(task.cost_microcents)),
    !task.goal && task.kind !== "job" && !task.completed_at && cancelButton(task),
    statusBadge(task.status, task.outcome),
  );
}

export async function tasks({ app, signal, refresh }) {
  const entries = await paged(async (cursor) => {
    const page = await get("/tasks", { limit: PAGE, cursor });
    clearTimeout(poll); // with a later page on show, a refresh would take it away
    if (!cursor && page.items.some(isMoving)) poll = setTimeout(() => signal.aborted || refresh(), POLL_MS);
    return { ...page, items: page.items.map((task) => entry(app, task)) };
  }, "li");
  const hint = t("Each chat turn and each run of an automation is listed here.");
  const title = t("Tasks");
  return h(".panel", null, entries.length ? h("ol.history", { "aria-label": title }, entries) : empty("agent", t("No tasks yet"), hint));
}

export function taskForm(app) {
  const goal = h("textarea", { required: true, rows: 3, dir: "auto" });
  const autonomy = h("select", null, Object.entries(AUTONOMY).map(([value, text]) => h("option", { value }, text)));
  const requestIds = {}; // one for each order, so that a retry is a repeat and a changed order is a new task
  const submit = async () => {
    const refusal = tooLong(goal.value, app.config);
    if (refusal) throw refusal;
    const requestId = (requestIds[`${autonomy.value} ${goal.value}`] ??= crypto.randomUUID());
    const task = await post("/tasks", { goal: goal.value, autonomy_mode: autonomy.value, request_id: requestId });
    announce("tasks");
    taskDetails(app, task.id);
  };
  const hint = t("It runs in the background, with no more rights than yours.");
  dialog(t("New task"), [labelled(t("Goal"), goal, hint), labelled(t("Autonomy"), autonomy)], {
    submit,
    submitLabel: t("Start"),
  });
}
