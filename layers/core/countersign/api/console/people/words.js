// What a role's rights are called on screen.

import { t, tc } from "../lib/i18n.js";

/** @type {Record<string, string>} */
export const PERMISSIONS = {
  "object.create": t("Create objects"),
  "object.update": t("Change objects and fields"),
  "object.activate": t("Turn objects on and off"),
  "relation.update": t("Change relations"),
  "automation.manage": t("Manage automations"),
  "agent.manage": t("Manage agents"),
  "member.manage": t("Manage members and roles"),
  "workspace.manage": t("Change workspace settings"),
};

/** @type {Record<string, string>} */
export const VERBS = { read: t("Read"), create: t("Create"), update: t("Update"), delete: t("Delete") };

/** @type {Record<string, string>} */
export const LEVELS = {
  none: tc("level of access", "None"),
  own: t("Own"),
  team: tc("level of access", "Team"),
  all: t("All"),
};

/** @type {Record<string, string>} */
export const FIELD_LEVELS = {
  write: tc("right to a field", "Editable"),
  read: tc("right to a field", "Read-only"),
  none: tc("right to a field", "Hidden"),
};
