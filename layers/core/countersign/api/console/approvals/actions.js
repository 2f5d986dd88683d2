// What each tool that writes is called in an approval rule. A plug-in's own tools keep their names.

import { tc } from "../lib/i18n.js";

/** @type {Record<string, string>} In the order of the rule's form. */
const ACTIONS = {
  create_record: tc("action", "Create a record"),
  update_record: tc("action", "Change a record"),
  delete_record: tc("action", "Delete a record"),
  bulk_update_records: tc("action", "Change records in bulk"),
  bulk_assign_records: tc("action", "Change a record's owner"),
  merge_records: tc("action", "Merge records"),
  link_records: tc("action", "Link or unlink records"),
  import_records: tc("action", "Import records"),
  undo_change: tc("action", "Undo a change"),
  create_field: tc("action", "Add a field"),
  update_field: tc("action", "Change a field"),
  change_field_type: tc("action", "Change a field's type"),
  update_field_options: tc("action", "Change a field's options"),
  toggle_field_status: tc("action", "Turn a field on or off"),
  delete_field: tc("action", "Delete a field"),
  create_object: tc("action", "Create an object"),
  update_object: tc("action", "Change an object"),
  toggle_object_status: tc("action", "Turn an object on or off"),
  build_workspace: tc("action", "Build a workspace"),
  create_relation: tc("action", "Create a relation"),
  update_relation: tc("action", "Change a relation"),
  toggle_relation_status: tc("action", "Turn a relation on or off"),
  delete_relation: tc("action", "Delete a relation"),
  create_view: tc("action", "Create a view"),
  update_view: tc("action", "Change a view"),
  delete_view: tc("action", "Delete a view"),
  email_report: tc("action", "Email a chart"),
  update_table_config: tc("action", "Change a table's columns"),
  create_automation: tc("action", "Create an automation"),
  update_automation: tc("action", "Change an automation"),
  delete_automation: tc("action", "Delete an automation"),
};

/** @param {string} tool */
export const actionName = (tool) => ACTIONS[tool] ?? tool;

/** @param {string[]} tools */
export const inActionOrder = (tools) => [
  ...new Set([...Object.keys(ACTIONS).filter((tool) => tools.includes(tool)), ...tools]),
];
