// Activity's rows for changes to approval rules, members and roles, and for exports and archives.

import { gist } from "../activity/gist.js";
import { actionName } from "../approvals/actions.js";
import { conditionsInWords } from "../approvals/conditions.js";
import { differences } from "../lib/changes.js";
import { h, userText } from "../lib/dom.js";
import { formatCount, languages, rightToLeft, t, tc } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { when } from "../lib/ui.js";
import { FIELD_LEVELS, LEVELS, PERMISSIONS, VERBS } from "./words.js";

/**
 * @typedef {import("../approvals/rule-form.js").Rule} Rule
 * @typedef {Record<"name" | "email" | "role" | "status" | "manager" | "language" | "time_zone", string | null>} Member
 * @typedef {Record<string, Record<string, string>>} ByObject
 * @typedef {{permissions: string[], export: boolean, levels: Record<string, string>, object_levels: ByObject,
 *   field_levels: ByObject}} Role
 * @typedef {{records: number, format: string}} Export
 * @typedef {{slug: string, name: string}[]} Objects
 * @typedef {[string, unknown][]} Facts Each is a name and its value, which is null or false if there is none.
 * @typedef {object} Change
 * @property {"rule" | "member" | "role" | "archive" | "export"} kind
 * @property {"created" | "changed" | "deleted" | "exported" | "restored"} action
 * @property {string} name
 * @property {string} at
 * @property {{name: string, operator: boolean}} by
 * @property {(Rule & Member & Role & Export) | null} before
 * @property {(Rule & Member & Role & Export) | null} after
 */

const RIGHT_TO_LEFT_MARK = "\u200f";

/**
 * @param {Rule} rule
 * @returns {Facts}
 */
function ruleFacts(rule) {
  const lines = [...h("div", null, conditionsInWords(rule)).children].map((line) => line.textContent);
  const conditions = lines.map((line) => (rightToLeft ? RIGHT_TO_LEFT_MARK + line : line)); // A line starts with a name.
  const role = rule.approver_role && t("Anyone with the role {role}", { role: rule.approver_role });
  return [
    [t("Object"), rule.object],
    [t("Conditions"), conditions.join("\n")],
    [t("Actions"), rule.tools.map(actionName).join("\n")],
    [t("Approvers"), rule.manager ? t("The requester's manager") : role || rule.approvers.join("\n")],
    [t("Signatures needed"), formatCount(rule.count)],
  ];
}

/**
 * @param {Member} member
 * @returns {Facts}
 */
const memberFacts = (member) => [
  [t("Name"), member.name],
  [t("Role"), member.role],
  [t("Email"), member.email],
  [t("Manager"), member.manager],
  [t("Status"), member.status === "active" ? t("Active") : tc("member", "Suspended")],
  [t("Language"), languages.find(({ code }) => code === member.language)?.name],
  [t("Time zone"), member.time_zone],
];

/**
 * @param {Role} role
 * @param {Objects} objects
 * @returns {Facts}
 */
function roleFacts(role, objects) {
  /** @type {(byObject: ByObject, name: (key: string) => string, words: Record<string, string>) => Facts} */
  const perObject = (byObject, name, words) =>
    Object.entries(byObject ?? {}).flatMap(([slug, levels]) => {
      const object = objects.find((known) => known.slug === slug)?.name ?? slug;
      return Object.entries(levels).map(([key, level]) => {
        const names = { object, right: name(key) };
        return /** @type {Facts[0]} */ ([t("{object} · {right}", names), words[level]]);
      });
    });
  /** @type {(text: string, granted: boolean) => Facts[0]} */
  const yesOrNo = (text, granted) => [text, granted ? t("Yes") : t("No")];
  return [
    ...Object.entries(PERMISSIONS).map(([key, text]) => yesOrNo(text, role.permissions.includes(key))),
    yesOrNo(t("Export records"), role.export),
    ...Object.entries(VERBS).map(([verb, text]) => /** @type {Facts[0]} */ ([text, LEVELS[role.levels[verb]]])),
    ...perObject(role.object_levels, (verb) => VERBS[verb], LEVELS),
    ...perObject(role.field_levels, (field) => t("field {name}", { name: field }), FIELD_LEVELS),
  ];
}

/**
 * @param {Export} taken
 * @returns {Facts}
 */
const exportFacts = (taken) => [
  [t("Records"), formatCount(taken.records)],
  [t("Format"), taken.format.toUpperCase()],
];

/**
 * The server's own label is in the member's language, and the page may be in another.
 * @param {Change} change
 */
function labelOf({ kind, action, name }) {
  /** @type {Record<string, Record<string, string>>} */
  const labels = {
    rule: {
      created: t("Created the approval rule {name}", { name }),
      changed: t("Changed the approval rule {name}", { name }),
      deleted: t("Deleted the approval rule {name}", { name }),
    },
    member: {
      created: t("Added the member {name}", { name }),
      changed: t("Changed the member {name}", { name }),
      deleted: t("Removed the member {name}", { name }),
    },
    role: {
      created: t("Created the role {name}", { name }),
      changed: t("Changed the role {name}", { name }),
      deleted: t("Deleted the role {name}", { name }),
    },
    export: { exported: t("Exported records of {name}", { name }) },
    archive: {
      exported: t("Exported the workspace to {name}", { name }),
      restored: t("Restored the workspace from {name}", { name }),
    },
  };
  return labels[kind][action];
}

/**
 * @param {Change} change
 * @param {Objects} objects
 */
export function adminEntry(change, objects) {
  const { kind, at, by, before, after } = change;
  const factsOf = { rule: ruleFacts, member: memberFacts, role: roleFacts, archive: () => [], export: exportFacts }[
    kind
  ];
  const [old, now] = [before, after].map((state) => new Map(state ? factsOf(state, objects) : []));
  const rows = [...new Set([...old.keys(), ...now.keys()])]
    .map((field) => ({ field, before: old.get(field) || null, after: now.get(field) || null }))
    .filter((row) => row.before !== row.after);
  const isWhole = kind === "role" && !(before && after); // Its first few rights would say nothing of it.
  const who = by.operator ? t("The operator") : userText(by.name);
  const byline = h("small.muted", null, who, " · ", when(at), rows.length > 0 && icon("expand"));
  return h(
    "li.entry.admin-change",
    null,
    h(
      "span.avatar",
      null,
      icon({ rule: "sign", member: "people", role: "people", archive: "download", export: "download" }[kind]),
    ),
    h(
      "details",
      null,
      h("summary", null, h("strong", null, labelOf(change)), !isWhole && gist(rows), byline),
      differences(rows),
    ),
  );
}
