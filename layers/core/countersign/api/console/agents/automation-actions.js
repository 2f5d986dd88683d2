// The controls for an automation's fixed calls, which all write to one object.

import { asRow, filtersPart, nameChoice, rowList, select, withoutNulls } from "../forms/parts.js";
import { memberControl, recordControl, recordsControl, valuesControl } from "../forms/records.js";
import { fill, h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { labelled } from "../lib/ui.js";

/**
 * @typedef {import("../forms/parts.js").Arguments} Arguments
 * @typedef {import("../forms/parts.js").Control} Control
 * @typedef {import("../forms/parts.js").Part} Part
 * @typedef {import("../forms/records.js").Scope} Scope
 * @typedef {{tool: string, args: Arguments}} Call
 * @typedef {(scope: Scope, given: Arguments) => Part} Builder
 */

const MAX_CALLS = 10;

/**
 * @param {string} key
 * @param {string} label
 * @param {Control} control
 * @returns {Part}
 */
const argument = (key, label, [element, read]) => ({
  content: labelled(label, element),
  read: () => ({ [key]: read() }),
});

/** @type {(parts: Part[]) => Part} */
const together = (parts) => ({
  content: parts.map((part) => part.content),
  read: () => Object.assign({}, ...parts.map((part) => part.read())),
});

/** @type {Builder} */
const record = (scope, given) => argument("record", t("Record"), recordControl(t("Record"), scope, given.record));

/** @type {Builder} */
const values = (scope, given) => argument("values", t("Values"), valuesControl(t("Values"), scope, given.values));

/** @type {Builder} */
const owner = (_scope, given) => argument("owner", t("Owner"), memberControl(t("Owner"), given.owner));

/** @type {Builder} */
const selection = (scope, given) =>
  given.records?.length
    ? argument("records", t("Records"), recordsControl(t("Records"), scope, given.records))
    : filtersPart(scope.columns, given);

/** @type {Builder} */
function links({ schema, watched }, given) {
  const names = schema.relations.map(({ name }) => name);
  const relation = nameChoice(names, given.relation, t("Relation"));
  const holder = h(".form-pair");
  /** @type {Part} */
  let lists;
  /** @param {Arguments} shown */
  function draw(shown) {
    const among = { object: schema.relations[relation.selectedIndex]?.object ?? "", watched };
    lists = together([
      argument("add", t("Link to"), recordsControl(t("Link to"), among, shown.add)),
      argument("remove", t("Unlink from"), recordsControl(t("Unlink from"), among, shown.remove)),
    ]);
    fill(holder, lists.content);
  }
  relation.addEventListener("change", () => draw({}));
  draw(given);
  return {
    content: [labelled(t("Relation"), relation), holder],
    read: () => ({ relation: relation.value, ...lists.read() }),
  };
}

/** @type {Record<string, {name: string, parts: Builder[]}>} */
const ACTIONS = {
  update_record: { name: t("Set fields of a record"), parts: [record, values] },
  create_record: { name: t("Create a record"), parts: [values, owner] },
  bulk_update_records: { name: t("Set fields of every record that matches"), parts: [selection, values] },
  bulk_assign_records: { name: t("Assign every record that matches"), parts: [selection, owner] },
  link_records: { name: t("Link or unlink records"), parts: [record, links] },
  delete_record: { name: t("Delete a record"), parts: [record] },
};

/**
 * @param {Scope} scope
 * @param {Call} [call]
 * @returns {Part}
 */
function callPart(scope, call) {
  const usual = scope.object === scope.watched ? "update_record" : "create_record";
  const offered = Object.keys(ACTIONS).filter(
    (name) => name !== "link_records" || scope.schema.relations.length > 0 || name === call?.tool,
  );
  const action = select(
    offered.map((name) => [name, ACTIONS[name].name]),
    call?.tool ?? usual,
    t("Action"),
  );
  const details = h(".stack");
  /** @type {Part} */
  let part;
  function draw() {
    const given = action.value === call?.tool ? call.args : {};
    part = together(ACTIONS[action.value].parts.map((build) => build(scope, given)));
    fill(details, part.content);
  }
  action.addEventListener("change", draw);
  draw();
  return {
    content: [action, details],
    read: () => ({ tool: action.value, args: { object: scope.object, ...withoutNulls(part.read()) } }),
  };
}

/**
 * @param {Scope} scope
 * @param {Call[] | null} [calls] With none, it starts with one blank action.
 * @returns {Control}
 */
export function callsControl(scope, calls) {
  const options = { addLabel: t("Add an action"), ordered: true, boxed: true, least: 1, most: MAX_CALLS };
  const row = (/** @type {Call | undefined} */ call) => asRow(callPart(scope, call));
  const [element, read] = rowList(t("Actions"), calls ?? [undefined], row, options);
  return [element, read];
}
