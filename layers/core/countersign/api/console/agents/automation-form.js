// The form that creates or edits an automation: a schedule or a trigger, with fixed calls or a goal.

import { columnsOf } from "../approvals/conditions.js";
import { changesOf, filtersPart, nameChoice, nameInput, reloading, select, withoutNulls } from "../forms/parts.js";
import { memberControl, scopeOf } from "../forms/records.js";
import { CHOICES } from "../forms/words.js";
import { h, userText } from "../lib/dom.js";
import { t, timeZones } from "../lib/i18n.js";
import { previewedForm } from "../lib/previewed.js";
import { labelled } from "../lib/ui.js";
import { callsControl } from "./automation-actions.js";

/**
 * @typedef {import("../forms/parts.js").Arguments} Arguments
 * @typedef {import("../forms/parts.js").Part} Part
 */

/** @type {[string, string][]} */
const SCHEDULES = [
  ["0 * * * *", t("Every hour")],
  ["0 9 * * *", t("Every day at 9:00")],
  ["0 9 * * MON", t("Every Monday at 9:00")],
  ["0 9 1 * *", t("On the first of each month at 9:00")],
];

/**
 * @param {Arguments} saved
 * @returns {Part}
 */
function schedulePart(saved) {
  const cron = h("input", { required: true, dir: "ltr", maxlength: 200, value: saved.schedule ?? "0 9 * * MON" });
  /** @param {[string, string]} schedule */
  function shortcut([expression, words]) {
    const onclick = () => {
      cron.value = expression;
    };
    return h("button.badge", { type: "button", onclick }, words);
  }
  const zones = select(timeZones(saved.time_zone), saved.time_zone, t("Time zone"));
  const hint = t("Minute, hour, day, month and weekday, as in cron. The preview says it in words.");
  return {
    content: [
      h(".form-pair", null, labelled(t("Schedule"), cron, hint), labelled(t("Time zone"), zones)),
      h(".marks", null, SCHEDULES.map(shortcut)),
    ],
    read: () => ({ schedule: cron.value, time_zone: zones.value }),
  };
}

/**
 * The trigger or the schedule. An automation cannot change from one to the other.
 * @param {string[]} objects
 * @param {Arguments} saved
 * @param {() => void} onChange
 */
function whenPart(objects, saved, onChange) {
  /** @type {[string, string][]} */
  const kinds = [
    ["trigger", t("When a record changes")],
    ["schedule", t("On a schedule")],
  ];
  const kind = select(kinds, saved.schedule ? "schedule" : "trigger", t("It runs"));
  const object = nameChoice(objects, saved.object, t("Object to watch"));
  const event = select(Object.entries(CHOICES.event), saved.event ?? "matched", t("Event"));
  const triggerFields = h(".form-pair", null, labelled(t("Object to watch"), object), labelled(t("Event"), event));
  const watched = () => (kind.value === "trigger" ? object.value : null);
  const details = reloading(async () => {
    if (!watched()) return schedulePart(saved);
    const given = object.value === saved.object ? saved : {};
    const { content, read } = filtersPart(await columnsOf(object.value), given);
    const lost = t("Its conditions use something that is gone or hidden. Saving replaces them with these.");
    return {
      content: [given.filters === null && h(".note.warning", null, lost), content],
      read: () => ({ object: object.value, event: event.value, ...read() }),
    };
  });

  function draw() {
    triggerFields.hidden = !watched();
    details.reload();
  }

  for (const control of [kind, object]) {
    control.addEventListener("change", draw);
    control.addEventListener("change", onChange);
  }
  draw();
  return {
    content: [!saved.name && labelled(t("It runs"), kind), triggerFields, details.content],
    watched,
    read: details.read,
  };
}

/**
 * The fixed calls or the goal, and the one object that they write to.
 * @param {string[]} objects
 * @param {Arguments} saved
 * @param {() => string | null} watched
 */
function workPart(objects, saved, watched) {
  /** @type {[string, string][]} */
  const kinds = [
    ["calls", t("Fixed actions, with no model")],
    ["goal", t("A goal for the agent")],
  ];
  const kind = select(kinds, saved.goal ? "goal" : "calls", t("It carries out"));
  const target = nameChoice(objects, saved.action_target_object, t("Object to write to"));
  const goal = h("textarea", { required: true, rows: 4, dir: "auto", maxlength: 2000, value: saved.goal });
  const goalField = labelled(t("Goal"), goal, t("What each run must do, as you would ask for it in the chat."));
  const fixed = h("fieldset.bare");
  /** The actions to draw next, and the object that they were written for. */
  let draft = { object: saved.action_target_object, calls: saved.calls };
  let [targetChosen, touched] = [Boolean(saved.name), false];
  const actions = reloading(async () => {
    const scope = { ...(await scopeOf(target.value)), watched: watched() };
    const [content, read] = callsControl(scope, draft.object === scope.object ? draft.calls : null);
    return { content, read: () => ({ calls: read() }) };
  });

  function drawKind() {
    goal.disabled = goalField.hidden = kind.value !== "goal";
    fixed.disabled = fixed.hidden = kind.value === "goal";
  }

  function drawActions() {
    if (touched && actions.isLoaded()) {
      const { calls } = actions.read();
      draft = { object: calls[0].args.object, calls };
    }
    if (!targetChosen && !touched) target.value = watched() ?? target.value;
    actions.reload();
  }

  fixed.append(actions.content);
  fixed.addEventListener("change", () => {
    touched = true;
  });
  kind.addEventListener("change", drawKind);
  target.addEventListener("change", () => {
    targetChosen = true;
    drawActions();
  });
  drawKind();
  drawActions();
  const choices = h(".form-pair", null, labelled(t("It carries out"), kind), labelled(t("Object to write to"), target));
  return {
    content: [choices, goalField, fixed],
    read: () => ({ action_target_object: target.value, ...(fixed.hidden ? { goal: goal.value } : actions.read()) }),
    drawActions,
  };
}

/**
 * Reads as the settings that were changed.
 * @param {Arguments} saved
 * @returns {Part}
 */
function limitsPart(saved) {
  const [approver, readApprover] = memberControl(t("Approver"), saved.approver);
  const steps = h("input", { type: "number", min: 1, max: 100, value: saved.max_steps });
  const cost = h("input", { type: "number", min: 1, max: 100_000, value: saved.max_cost_cents });
  const changes = changesOf(() => ({
    approver: readApprover(),
    max_steps: steps.valueAsNumber || null,
    max_cost_cents: cost.valueAsNumber || null,
  }));
  const content = h(
    "details.field-rules",
    null,
    h("summary", null, t("More settings")),
    labelled(t("Approver"), approver, t("Gets its cards, and lends it their rights. You, unless you name another.")),
    h(".form-pair", null, labelled(t("Most steps"), steps), labelled(t("Highest cost, in cents"), cost)),
  );
  return { content, read: () => withoutNulls(changes()) };
}

/**
 * @param {{objects: {name: string}[], me: {time_zone: string}}} app
 * @param {Arguments} [automation] As list_automations gives it. With none, the form creates one.
 */
export function automationForm(app, automation) {
  const saved = automation ?? { time_zone: app.me.time_zone };
  const objects = app.objects.map((object) => object.name);
  const name = nameInput(saved.name);
  const when = whenPart(objects, saved, () => work.drawActions());
  const work = workPart(objects, saved, when.watched);
  const modes = Object.entries(CHOICES.autonomy_mode);
  const autonomy = select(modes, saved.autonomy_mode ?? "needs_approval", t("Autonomy"));
  const limits = limitsPart(saved);
  const part = {
    content: [
      labelled(t("Name"), name),
      h("fieldset.form-part", null, h("legend", null, t("When")), when.content),
      h("fieldset.form-part", null, h("legend", null, t("What it does")), work.content),
      labelled(t("Autonomy"), autonomy),
      limits.content,
    ],
    read: () => ({ name: name.value, ...when.read(), ...work.read(), autonomy_mode: autonomy.value, ...limits.read() }),
  };
  if (!automation) return previewedForm(t("New automation"), "create_automation", part, { kind: "wide" });
  previewedForm(userText(saved.name), "update_automation", part, { kind: "wide", target: { automation: saved.name } });
}
