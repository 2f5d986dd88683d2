// Schedules and triggers.

import { announce, request, tool } from "../lib/api.js";
import { confirmThenCall } from "../lib/changes.js";
import { h, userText } from "../lib/dom.js";
import { formatMoment, t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { actionButton, badge, dialog, empty, iconButton, when } from "../lib/ui.js";
import { automationForm } from "./automation-form.js";
import { AUTONOMY, statusBadge } from "./words.js";

function run({ run: reference, status, outcome, at, error, can_retry: canRetry }) {
  const again = t("Run again");
  const effect = t("It starts from the beginning. Anything that the failed run changed stays.");
  const submit = async () => {
    await request("POST", `/automations/runs/${reference}/retry`);
    announce("tasks");
  };
  const button = canRetry && actionButton("button.small", again, () => dialog(again, h("p", null, effect), { submit, submitLabel: again }));
  return h("p", null, statusBadge(status, outcome), " ", when(at), error && [" · ", userText(error.message)], " ", button);
}

function automation(app, one) {
  const named = { automation: one.name };
  const turn = one.active ? t("Turn off") : t("Turn on");
  const toggle = () => confirmThenCall("update_automation", { ...named, active: !one.active }, { submitLabel: turn });
  const remove = () => confirmThenCall("delete_automation", named, { submitLabel: t("Delete"), tone: "danger" });
  const fact = (name, value) => value && [h("dt", null, name), h("dd", null, value)];
  const earlierFailures = one.failed_runs.filter((failed) => failed.can_retry && !one.recent_runs.some((recent) => recent.run === failed.run));
  return h(
    "article.panel.automation",
    { "aria-label": one.name },
    h(
      "header",
      null,
      h("span.avatar", null, icon(one.schedule ? "clock" : "activity")),
      h("h2", null, userText(one.name)),
      one.active ? badge(t("On"), "accent") : badge(t("Off"), "warning"),
      h(".row-actions", null, actionButton("button.quiet.small", turn, toggle), iconButton("edit", t("Edit {name}", { name: one.name }), () => automationForm(app, one)), iconButton("trash", t("Delete {name}", { name: one.name }), remove)),
    ),
    one.paused_reason && h(".note.warning", null, icon("alert"), userText(one.paused_reason)),
    h(
      "dl",
      null,
      fact(t("When"), userText(one.when)),
      fact(t("Next run"), one.next_runs[0] && formatMoment(one.next_runs[0])),
      fact(t("Goal"), one.goal && userText(one.goal)) || null,
      fact(t("What it does"), one.actions.length > 0 && one.actions.map((words) => h("p", null, userText(words)))),
      fact(t("Writes only to"), userText(one.action_target_object)),
      fact(t("Autonomy"), AUTONOMY[one.autonomy_mode]),
      fact(t("Approver"), userText(one.approver)),
      fact(t("Latest runs"), one.recent_runs.length ? one.recent_runs.map(run) : h("span.muted", null, t("None yet"))),
      fact(t("Earlier failures"), earlierFailures.length > 0 && earlierFailures.map(run)),
    ),
  );
}

export async function automations({ app }) {
  const found = (await tool("list_automations")).automations;
  const hint = t("Make one here, or describe it in the chat: what to do, and when.");
  const add = app.objects.length > 0 && actionButton("button", [icon("plus"), t("New automation")], () => automationForm(app));
  return found.length ? [h(".actions", null, add), found.map((one) => automation(app, one))] : empty("clock", t("No automations yet"), hint, add);
}
