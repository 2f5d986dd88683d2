// What the agents' codes and figures are called on screen.

import { h } from "../lib/dom.js";
import { t, tc } from "../lib/i18n.js";
import { badge } from "../lib/ui.js";

const STATUSES = {
  pending: [t("Queued")],
  in_progress: [tc("task", "Running"), "info"],
  awaiting_human: [t("Needs sign-off"), "warning"],
  completed: [t("Completed"), "accent"],
  failed: [t("Failed"), "danger"],
  canceled: [t("Canceled")],
};
const OUTCOMES = {
  drafted: [t("Drafted"), "info"],
  nothing_changed: [t("Changed nothing")],
  partly_failed: [t("Partly failed"), "warning"],
};
export const AGENTS = { units: t("Records and structure"), workspace_builder: t("Workspace builder") };

export const KINDS = { chat: tc("kind of task", "Chat"), background: t("Background task"), job: t("Direct change") };
export const AUTONOMY = {
  needs_approval: t("Asks before each change"),
  draft_only: t("Only drafts its changes"),
  may_act_alone: t("Acts alone where it has been granted that"),
};

export const agentName = (code) => AGENTS[code] ?? code;
export const statusBadge = (status, outcome) => badge(...(OUTCOMES[outcome] ?? STATUSES[status]));

/** A run often costs less than a cent, which keeps its first digits. */
export function dollars(microcents) {
  const digits = microcents > 0 && microcents < 1e6 ? { maximumSignificantDigits: 2 } : {};
  return new Intl.NumberFormat("en", { style: "currency", currency: "USD", ...digits }).format(microcents / 1e8);
}

export const cost = (microcents) => h("bdi", { dir: "ltr" }, dollars(microcents));
