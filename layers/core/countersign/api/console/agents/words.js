// What the agents' codes and figures are called on screen.

import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { badge } from "../lib/ui.js";

const STATUSES = {
  pending: [t("Queued", "في الانتظار")],
  in_progress: [t("Running", "قيد التنفيذ"), "info"],
  awaiting_human: [t("Needs sign-off", "بانتظار الموافقة"), "warning"],
  completed: [t("Completed", "اكتملت"), "accent"],
  failed: [t("Failed", "فشلت"), "danger"],
  canceled: [t("Canceled", "أُلغيت")],
};
const OUTCOMES = {
  drafted: [t("Drafted", "أُعدّت مسودة"), "info"],
  nothing_changed: [t("Changed nothing", "لم تغيّر شيئًا")],
  partly_failed: [t("Partly failed", "فشلت جزئيًا"), "warning"],
};
const AGENTS = { units: t("Records and structure", "السجلات والبنية"), workspace_builder: t("Workspace builder", "باني مساحة العمل") };

export const KINDS = { chat: t("Chat", "محادثة"), background: t("Background task", "مهمة في الخلفية"), job: t("Long job", "عملية طويلة") };
export const AUTONOMY = {
  needs_approval: t("Asks before each change", "تطلب الموافقة قبل كل تغيير"),
  draft_only: t("Only drafts its changes", "تكتفي بمسودة لتغييراتها"),
  may_act_alone: t("Acts alone where it has been granted that", "تعمل وحدها فيما فُوِّضت به"),
};

export const agentName = (code) => AGENTS[code] ?? code;
export const statusBadge = (status, outcome) => badge(...(OUTCOMES[outcome] ?? STATUSES[status]));

/** A run often costs less than a cent, which keeps its first digits. */
export function dollars(microcents) {
  const digits = microcents > 0 && microcents < 1e6 ? { maximumSignificantDigits: 2 } : {};
  return new Intl.NumberFormat("en", { style: "currency", currency: "USD", ...digits }).format(microcents / 1e8);
}

export const cost = (microcents) => h("bdi", { dir: "ltr" }, dollars(microcents));
