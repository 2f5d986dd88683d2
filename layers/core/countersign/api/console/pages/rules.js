// #/rules: the approval rules, for those who manage the workspace.

import { actionName } from "../approvals/actions.js";
import { conditionsInWords } from "../approvals/conditions.js";
import { ruleForm, rulePath } from "../approvals/rule-form.js";
import { events, get, send } from "../lib/api.js";
import { h, userText } from "../lib/dom.js";
import { formatCount, t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { actionButton, badge, dialog, empty, iconButton, load, pageHeader } from "../lib/ui.js";

/** @typedef {import("../approvals/rule-form.js").Rule} Rule */

/** @param {Rule} rule */
function approversOf({ manager, approver_role: role, approvers }) {
  if (manager) return t("The requester's manager");
  if (role) return t("Anyone with the role {role}", { role });
  return h(
    ".marks",
    null,
    approvers.map((name) => badge(userText(name))),
  );
}

/** @param {Rule} rule */
function terms(rule) {
  const actions = rule.tools.map((tool) => badge(actionName(tool)));
  const unfiltered = rule.condition ? userText(rule.condition) : !actions.length && t("Every change to its records");
  const facts = [
    [t("Object"), rule.object ? userText(rule.object) : t("Any object")],
    [t("Conditions"), rule.filters.length ? conditionsInWords(rule) : unfiltered],
    [t("Actions"), actions.length > 0 && h(".marks", null, actions)],
    [t("Approvers"), approversOf(rule)],
    [t("Signatures needed"), formatCount(rule.count)],
  ];
  return h(
    "dl",
    null,
    facts.map(([name, value]) => value && [h("dt", null, name), h("dd", null, value)]),
  );
}

/**
 * @param {Rule} rule
 * @param {() => void} onDeleted
 */
function confirmDelete({ name }, onDeleted) {
  const options = {
    submit: () => send("DELETE", rulePath(name)).then(onDeleted),
    submitLabel: t("Delete"),
    tone: "danger",
  };
  const effect = t("Requests that wait only for this rule will run at once, without its signatures.");
  dialog(t("Delete {name}", { name }), h("p", null, effect), options);
}

/** @param {{app: import("../approvals/rule-form.js").App, signal: AbortSignal}} context */
export function page({ app, signal }) {
  const content = h(".stack");

  /** @param {Rule} rule */
  function entry(rule) {
    const { name } = rule;
    const buttons = [
      iconButton("trash", t("Delete {name}", { name }), () => confirmDelete(rule, refresh)),
      iconButton("edit", t("Edit {name}", { name }), () => ruleForm(app, refresh, rule)),
    ];
    const header = h("header.rule-heading", null, h("h2", null, userText(name)), h(".row-actions", null, buttons));
    return h("article.panel.rule", { "aria-label": name }, header, terms(rule));
  }

  /** @type {() => void} */
  const refresh = load(content, async () => {
    const { items } = await get("/approval-rules");
    const hint = t("A rule holds a change, such as a large discount, until someone else has signed it.");
    return items.length ? items.map(entry) : empty("sign", t("No approval rules yet"), hint);
  });
  events.addEventListener("changed", refresh, { signal });
  const add = actionButton("button.primary", [icon("plus"), t("New rule")], () => ruleForm(app, refresh));
  return [pageHeader(t("Approval rules"), add), content];
}
