// The form that creates or edits an approval rule.

import { get, request, tool } from "../lib/api.js";
import { fill, h, userText } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { actionButton, dialog, errorNote, labelled, loading } from "../lib/ui.js";
import { actionName, inActionOrder } from "./actions.js";
import { columnsOf, conditionList } from "./conditions.js";

/**
 * @typedef {object} Rule
 * @property {string} name
 * @property {string | null} object
 * @property {import("./conditions.js").Filter[]} filters
 * @property {string} match
 * @property {string} condition Its filters in words.
 * @property {string[]} tools
 * @property {string | null} approver_role
 * @property {string[]} approvers
 * @property {boolean} manager
 * @property {number} count
 * @typedef {{objects: {name: string}[], me: {permissions: string[]}}} App
 * @typedef {{name: string, email: string | null, role: string, active: boolean}} Member
 */

const MAX_SIGNATURES = 10;

/** @param {string} name */
export const rulePath = (name) => `/approval-rules/${encodeURIComponent(name)}`;

/**
 * @param {string[][]} choices Each is [value, text].
 * @param {string} value
 */
const select = (choices, value) =>
  h(
    "select",
    { value },
    choices.map(([own, text]) => h("option", { value: own }, text)),
  );

/**
 * @param {string[][]} choices Each is [value, text].
 * @param {string[]} chosen
 */
function tickBoxes(choices, chosen) {
  const boxes = choices.map(([value]) => h("input", { type: "checkbox", value, checked: chosen.includes(value) }));
  return {
    labels: boxes.map((box, index) => h("label.check", null, box, userText(choices[index][1]))),
    /** @returns {string[]} */
    read: () => boxes.filter((box) => box.checked).map((box) => box.value),
  };
}

/**
 * The controls for the object and its conditions.
 * @param {App} app
 * @param {Rule} [rule]
 */
function recordsPart(app, rule) {
  const names = new Set([...app.objects.map(({ name }) => name), ...(rule?.object ? [rule.object] : [])]);
  const choices = [["", t("Any object")], ...[...names].map((name) => [name, name])];
  const object = select(choices, rule?.object ?? "");
  const match = select(
    [
      ["all", t("All of them")],
      ["any", t("Any one of them")],
    ],
    rule?.match ?? "all",
  );
  const matchField = labelled(t("Conditions to meet"), match);
  const host = h(".stack");
  /** @type {ReturnType<typeof conditionList> | null} Null while the fields are loading. */
  let conditions = null;

  async function drawConditions() {
    const name = object.value;
    conditions = null;
    fill(host, name && loading());
    const columns = name ? await columnsOf(name).catch(errorNote) : [];
    if (name !== object.value) return;
    const loaded = Array.isArray(columns);
    const list = conditionList(loaded ? columns : [], rule && name === rule.object ? rule.filters : [], (count) => {
      matchField.hidden = count < 2;
    });
    const add = () => list.add().querySelector("select")?.focus();
    const button = h(".actions", null, actionButton("button.small", [icon("plus"), t("Add a condition")], add));
    conditions = list;
    fill(host, name && [list.element, matchField, loaded ? button : columns]);
  }

  object.addEventListener("change", drawConditions);
  drawConditions();
  const lost = t("This rule's conditions use something that is turned off or gone. Saving replaces them.");
  return {
    fields: [
      labelled(t("Object"), object, t("With no conditions or actions, every change to its records is held.")),
      rule?.condition && !rule.filters.length ? h(".note.warning", null, lost) : null,
      host,
    ],
    read() {
      if (!conditions) throw new Error(t("The fields are still loading. Try again."));
      return { object: object.value || null, filters: conditions.read(), match: match.value };
    },
  };
}

/**
 * The controls for the tools that a rule holds whatever they write.
 * @param {{name: string, tier: string}[]} tools
 * @param {Rule} [rule]
 */
function actionsPart(tools, rule) {
  const chosen = rule?.tools ?? [];
  const names = inActionOrder([...tools.filter(({ tier }) => tier !== "READ").map(({ name }) => name), ...chosen]);
  const { labels, read } = tickBoxes(
    names.map((name) => [name, actionName(name)]),
    chosen,
  );
  const fields = h(
    "details",
    { open: chosen.length > 0 },
    h("summary", null, t("Hold certain actions")),
    h("p.muted", null, t("A ticked action is always held, whether or not the conditions are met.")),
    h(".columns", null, labels),
  );
  return { fields, read: () => ({ tools: read() }) };
}

/**
 * The controls for who signs, and how many of them.
 * @param {Member[]} members
 * @param {string[]} roles
 * @param {Rule} [rule]
 */
function approversPart(members, roles, rule) {
  const kinds = [
    ["manager", t("The requester's manager")],
    ["role", t("Anyone with a role")],
    ["people", t("Named people")],
  ];
  const kind = select(kinds, rule?.approver_role ? "role" : rule?.approvers.length ? "people" : "manager");
  const roleNames = [...new Set([...roles, ...(rule?.approver_role ? [rule.approver_role] : [])])];
  const role = select(
    roleNames.map((name) => [name, name]),
    rule?.approver_role ?? roleNames[0],
  );
  /** Two members can share a name, and an email address then tells them apart. */
  const keyOf = (/** @type {Member} */ { name, email }) =>
    email && members.filter((other) => other.name === name).length > 1 ? email : name;
  const keys = new Set([...(rule?.approvers ?? []), ...members.filter(({ active }) => active).map(keyOf)]);
  const people = tickBoxes(
    [...keys].map((key) => [key, key]),
    rule?.approvers ?? [],
  );
  const count = h("input", { type: "number", required: true, min: 1, max: MAX_SIGNATURES, value: rule?.count ?? 1 });
  const roleField = labelled(t("Role"), role);
  const peopleField = labelled(t("People"), h(".choices", { role: "group", "aria-label": t("People") }, people.labels));
  const countField = labelled(t("Signatures needed"), count);
  const showChosen = () => {
    roleField.hidden = kind.value !== "role";
    peopleField.hidden = kind.value !== "people";
    countField.hidden = count.disabled = kind.value === "manager";
  };
  kind.addEventListener("change", showChosen);
  showChosen();
  const hint = t("Nobody signs their own request, and an approver must be able to read all of it.");
  return {
    fields: [labelled(t("Approvers"), kind, hint), roleField, peopleField, countField],
    read() {
      if (kind.value === "manager") return { manager: true };
      if (kind.value === "role") return { approver_role: role.value, count: count.valueAsNumber };
      if (!people.read().length) throw new Error(t("Choose at least one person."));
      return { approvers: people.read(), count: count.valueAsNumber };
    },
  };
}

/**
 * Saving replaces the rule of that name whole, so it is refused if that is not the rule which the form began with.
 * @param {string} name
 * @param {Rule} [seen]
 */
async function refuseToOverwrite(name, seen) {
  /** @type {{items: Rule[]}} */
  const { items } = await get("/approval-rules");
  const now = items.find((rule) => rule.name.toLowerCase() === name.toLowerCase());
  if (!seen && now) throw new Error(t("{name} already exists.", { name }));
  if (seen && JSON.stringify(now) !== JSON.stringify(seen)) {
    throw new Error(t("Someone else has changed this rule. Close this and open it again."));
  }
}

/**
 * @param {App} app
 * @param {() => void} onClosed
 * @param {Rule} [rule] With none, it creates one.
 */
export async function ruleForm(app, onClosed, rule) {
  /** @type {[{items: {name: string, tier: string}[]}, {members: Member[]}, {items: {name: string}[]} | false]} */
  const [tools, { members }, roles] = await Promise.all([
    get("/tools"),
    tool("list_members"),
    app.me.permissions.includes("member.manage") && get("/roles"),
  ]);
  const roleNames = roles ? roles.items.map(({ name }) => name) : members.map(({ role }) => role);
  const name = h("input", { required: true, dir: "auto", pattern: "[^\\/]+", title: t("A name cannot have a slash.") });
  const records = recordsPart(app, rule);
  const actions = actionsPart(tools.items, rule);
  const approvers = approversPart(members, roleNames, rule);
  const submit = async () => {
    const body = { ...records.read(), ...actions.read(), ...approvers.read() };
    if (!body.object && !body.tools.length) throw new Error(t("Choose an object, or at least one action."));
    const ruleName = rule?.name ?? name.value.trim();
    await refuseToOverwrite(ruleName, rule);
    await request("PUT", rulePath(ruleName), { body });
  };
  const body = [
    !rule && labelled(t("Name"), name, t("A card shows this as the reason why it waits.")),
    h("fieldset.form-part", null, h("legend", null, t("What it holds")), records.fields, actions.fields),
    h("fieldset.form-part", null, h("legend", null, t("Who signs")), approvers.fields),
  ];
  const options = { submit, submitLabel: t("Save"), kind: "wide" };
  dialog(rule ? userText(rule.name) : t("New rule"), body, options).addEventListener("close", onClosed);
}
