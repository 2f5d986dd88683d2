// The form that says who is emailed a chart, and when.

import { tool } from "../lib/api.js";
import { confirmThenCall, toastWithUndo } from "../lib/changes.js";
import { choice, tickBox } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { locale, t } from "../lib/i18n.js";
import { dialog, labelled } from "../lib/ui.js";

/**
 * @typedef {import("../lib/controls.js").Choice} Choice
 * @typedef {{name: string, email: string | null, active: boolean, is_me: boolean}} Member
 */

const A_SUNDAY = Date.UTC(2023, 0, 1);
const DAY_MS = 86_400_000;
const OTHER = "other";

/** @type {Choice[]} Each value is the last three fields of a cron expression. */
const DAYS = [
  ["* * *", t("Every day")],
  ...Array.from({ length: 7 }, (_, number) => {
    const day = new Date(A_SUNDAY + number * DAY_MS).toLocaleDateString(locale, { weekday: "long", timeZone: "UTC" });
    return /** @type {Choice} */ ([`* * ${number}`, t("Every week on {day}", { day })]);
  }),
  ["1 * *", t("On the first of every month")],
];

/** @param {string} cron */
function scheduleControls(cron) {
  const [, minute = "0", hour = "9", rest] = cron.match(/^(\d+) (\d+) (.+)$/) ?? [];
  const time = h("input", {
    type: "time",
    required: true,
    value: `${hour.padStart(2, "0")}:${minute.padStart(2, "0")}`,
  });
  const written = h("input", { required: true, dir: "ltr", value: cron });
  const [simple, custom] = [labelled(t("Time"), time), labelled(t("Cron expression"), written)];
  const show = (/** @type {string} */ value) => {
    simple.hidden = time.disabled = value === OTHER;
    custom.hidden = written.disabled = value !== OTHER;
  };
  const known = DAYS.some(([value]) => value === rest);
  const days = choice([...DAYS, [OTHER, t("Another schedule")]], known ? rest : OTHER, show);
  show(days.value);
  const read = () => {
    const [hours, minutes] = time.value.split(":").map(Number);
    return days.value === OTHER ? written.value : `${minutes} ${hours} ${days.value}`;
  };
  return { element: h(".chart-controls", null, labelled(t("Schedule"), days), simple, custom), read };
}

/** @param {import("./saved.js").SavedChart} view */
export async function mailingForm(view) {
  /** @type {{members: Member[]}} */
  const { members } = await tool("list_members");
  const isShared = (/** @type {string} */ name) => members.filter((other) => other.name === name).length > 1;
  const nameOf = (/** @type {Member} */ { name, email }) => (isShared(name) && email) || name;
  const chosen = new Set(view.mailing?.recipients ?? members.filter((member) => member.is_me).map(nameOf));
  const offered = members.filter((one) => (view.personal ? one.is_me : one.active || chosen.has(nameOf(one))));
  const boxes = offered
    .map(nameOf)
    .map((name) => tickBox(name, chosen.has(name), (ticked) => (ticked ? chosen.add(name) : chosen.delete(name))));
  const schedule = scheduleControls(view.mailing?.schedule ?? "0 9 * * 1");
  const submit = () => {
    const args = { object: view.object, view: view.name, schedule: schedule.read(), recipients: [...chosen] };
    const onDone = (/** @type {{change: string}} */ { change }) => toastWithUndo(t("Saved"), change);
    return confirmThenCall("email_report", args, /** @type {{}} */ ({ onDone }));
  };
  const body = [
    schedule.element,
    h("fieldset.form-part", null, h("legend", null, t("Recipients")), boxes),
    h("small.muted", null, t("Each person gets only the figures that they may read. Untick everyone to stop it.")),
  ];
  const options = { submit, submitLabel: t("Preview") };
  dialog(t("Email this chart"), body, options);
}
