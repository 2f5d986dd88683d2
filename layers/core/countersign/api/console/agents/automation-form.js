// The form that creates or edits an automation with one fixed call: it sets fields, or creates a record.

import { columnsOf, conditionList } from "../approvals/conditions.js";
import { confirmThenCall, toastWithUndo } from "../lib/changes.js";
import { asChoice, choice } from "../lib/controls.js";
import { fill, h, userText } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { schemaOf } from "../lib/schema.js";
import { actionButton, dialog, errorNote, labelled, loading } from "../lib/ui.js";
import { isTrigger, settingList, TRIGGER } from "./field-settings.js";
import { AUTONOMY } from "./words.js";

/**
 * @typedef {import("../approvals/conditions.js").Filter} Filter
 * @typedef {import("../lib/controls.js").Choice} Choice
 * @typedef {{filters?: Filter[] | null, match?: string | null}} Selection
 * @typedef {Selection & {object: string, record?: unknown, owner?: string, values: Record<string, unknown>}} Args
 * @typedef {object} Automation
 * @property {string} name
 * @property {string | null} schedule
 * @property {string | null} object
 * @property {Filter[] | null} filters
 * @property {string | null} match
 * @property {string} action_target_object
 * @property {string} autonomy_mode
 * @property {{tool: string, args: Args}[] | null} calls
 * @typedef {{objects: {name: string}[]}} App
 */

/**
 * Whether the form can show all of the automation. Any other is changed in the chat.
 * @param {Automation} automation
 */
export function fitsForm({ calls, object, filters }) {
  if (calls?.length !== 1 || (object && !filters)) return false;
  const [{ tool: name, args }] = calls;
  if (name === "update_record") return isTrigger(args.record);
  if (name === "bulk_update_records") return Boolean(args.filters);
  return name === "create_record" && !args.owner;
}

/**
 * A part of the form that is loaded anew when a choice changes. A slow answer to an earlier choice is dropped.
 * @template T
 * @param {() => Promise<{fields: unknown, read: () => T}>} build
 */
function reloading(build) {
  const element = h(".stack");
  /** @type {(() => T) | null} */
  let readLatest = null;
  let latest = 0;
  async function reload() {
    const attempt = ++latest;
    readLatest = null;
    fill(element, loading());
    const part = await build().catch((error) => ({ fields: errorNote(error), read: null }));
    if (attempt !== latest) return;
    readLatest = part.read;
    fill(element, part.fields);
  }
  function read() {
    if (!readLatest) throw new Error(t("The fields are still loading. Try again."));
    return readLatest();
  }
  return { element, reload, read };
}

/**
 * @param {string} object
 * @param {Selection} [given]
 */
async function conditionsOn(object, given) {
  /** @type {Choice[]} */
  const ways = [
    ["all", t("All of them")],
    ["any", t("Any one of them")],
  ];
  const match = choice(ways, given?.match ?? "all", () => null);
  const matchField = labelled(t("Conditions to meet"), match);
  const list = conditionList(await columnsOf(object), given?.filters ?? [], (count) => {
    matchField.hidden = count < 2;
  });
  const add = () => list.add().querySelector("select")?.focus();
  const button = actionButton("button.small", [icon("plus"), t("Add a condition")], add);
  return {
    fields: [list.element, matchField, h(".actions", null, button)],
    read: () => ({ filters: list.read(), match: match.value }),
  };
}

/**
 * The values to set. Those that have no control, such as links to named records, are kept as they are.
 * @param {string} object
 * @param {string | null} linkable The object whose record a relation may be given.
 * @param {Record<string, unknown>} given
 */
async function valuesOn(object, linkable, given) {
  /** @type {{fields: {name: string, type: string, read_only?: boolean}[], relations: {name: string, object: string}[]}} */
  const { fields, relations } = await schemaOf(object);
  const isOpen = (/** @type {string} */ name) => !Object.hasOwn(given, name) || isTrigger(given[name]);
  const columns = [
    ...fields.filter((field) => !field.read_only && field.type !== "file"),
    ...relations
      .filter((relation) => relation.object === linkable && isOpen(relation.name))
      .map(({ name }) => ({ name, type: "trigger" })),
  ];
  const kept = Object.entries(given).filter(([name]) => !columns.some((column) => column.name === name));
  const list = settingList(columns, given);
  const note = (/** @type {string} */ field) =>
    h("small.muted", null, t("{field} cannot be edited here, and is kept as it is.", { field }));
  return {
    fields: [kept.map(([name]) => note(name)), list.fields],
    read: () => ({ ...Object.fromEntries(kept), ...list.read() }),
  };
}

/**
 * The controls for the trigger or the schedule. An automation cannot change from one to the other.
 * @param {Choice[]} objects
 * @param {() => void} onChange
 * @param {Automation} [automation]
 */
function whenPart(objects, onChange, automation) {
  /** @type {Choice[]} */
  const kinds = [
    ["trigger", t("When a record comes to match")],
    ["schedule", t("On a schedule")],
  ];
  const kind = choice(kinds, automation?.schedule ? "schedule" : "trigger", changed);
  const object = choice(objects, automation?.object ?? objects[0][0], changed);
  const cron = h("input", { required: true, dir: "ltr", value: automation?.schedule ?? "0 9 * * MON" });
  const watched = () => (kind.value === "trigger" ? object.value : null);
  const details = reloading(async () => {
    if (!watched()) {
      const hint = t("Minute, hour, day, month and weekday, as in cron. The preview says it in words.");
      const read = () => /** @type {object} */ ({ schedule: cron.value });
      return { fields: labelled(t("Schedule"), cron, hint), read };
    }
    const conditions = await conditionsOn(object.value, object.value === automation?.object ? automation : {});
    return { fields: conditions.fields, read: () => ({ object: object.value, ...conditions.read() }) };
  });
  const objectField = labelled(t("Object to watch"), object);

  function draw() {
    objectField.hidden = !watched();
    details.reload();
  }

  function changed() {
    draw();
    onChange();
  }

  draw();
  return {
    fields: [!automation && labelled(t("It runs"), kind), objectField, details.element],
    watched,
    read: details.read,
  };
}

/**
 * The controls for the call.
 * @param {Choice[]} objects
 * @param {() => string | null} watched
 * @param {Automation} [automation]
 */
function actionPart(objects, watched, automation) {
  const saved = automation?.calls?.[0];
  /** @type {Choice[]} */
  const tools = [
    ["update_record", t("Set fields of that record")],
    ["create_record", t("Create a record")],
    ["bulk_update_records", t("Set fields of every record that matches")],
  ];
  const action = choice(tools, saved?.tool ?? "update_record", draw);
  const target = choice(objects, automation?.action_target_object ?? objects[0][0], draw);
  const targetField = labelled(t("Object to write to"), target);
  const details = reloading(async () => {
    const name = action.value;
    const object = name === "update_record" ? String(watched()) : target.value;
    const given = name === saved?.tool && object === automation?.action_target_object ? saved.args : undefined;
    const values = await valuesOn(object, name === "create_record" ? watched() : null, given?.values ?? {});
    const selection = name === "bulk_update_records" ? await conditionsOn(object, given) : null;
    const which = () => (name === "update_record" ? { record: TRIGGER } : selection?.read());
    return {
      fields: [selection?.fields, values.fields],
      read: () => ({ calls: [{ tool: name, args: { object, ...which(), values: values.read() } }] }),
    };
  });

  function draw() {
    action.options[0].disabled = !watched();
    if (action.value === "update_record" && !watched()) action.value = "create_record";
    targetField.hidden = action.value === "update_record";
    details.reload();
  }

  draw();
  return { fields: [labelled(t("Action"), action), targetField, details.element], draw, read: details.read };
}

/**
 * @param {App} app
 * @param {Automation} [automation] With none, it creates one.
 */
export function automationForm(app, automation) {
  const objects = app.objects.map((object) => asChoice(object.name));
  const name = h("input", { required: true, dir: "auto", value: automation?.name });
  const when = whenPart(objects, () => action.draw(), automation);
  const action = actionPart(objects, when.watched, automation);
  const autonomy = choice(Object.entries(AUTONOMY), automation?.autonomy_mode ?? "needs_approval", () => null);

  /** @param {{change: string}} result */
  function onDone({ change }) {
    element.close();
    toastWithUndo(t("Saved"), change);
  }

  async function submit() {
    const args = { name: name.value, ...when.read(), ...action.read(), autonomy_mode: autonomy.value };
    const options = /** @type {any} */ ({ submitLabel: t("Save"), onDone });
    await (automation
      ? confirmThenCall("update_automation", { automation: automation.name, ...args }, options)
      : confirmThenCall("create_automation", args, options));
    return false; // The form stays under its preview, in case the person goes back.
  }

  const body = [
    labelled(t("Name"), name),
    h("fieldset.form-part", null, h("legend", null, t("When")), when.fields),
    h("fieldset.form-part", null, h("legend", null, t("What it does")), action.fields),
    labelled(t("Autonomy"), autonomy),
  ];
  const options = { submit, submitLabel: t("Preview"), kind: "wide" };
  const element = dialog(automation ? userText(automation.name) : t("New automation"), body, options);
}
