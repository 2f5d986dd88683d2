// Erase a person: what it would clear, and a confirmation that has to be typed.

import { announce, resultOf, send } from "../lib/api.js";
import { fill, h, userText } from "../lib/dom.js";
import { formatCount, t, tn } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { actionButton, badge, dialog, errorNote, labelled, loading, toast } from "../lib/ui.js";

/**
 * @typedef {{object: string, record: string, deleted: boolean, title?: string}} Mention
 * @typedef {{merged_records: string[], cleared: Record<string, number>, evidence: number, files: number,
 *   canceled_tasks: number, paused_automations: number, stopped_deliveries: number, mention_count: number,
 *   mentions: Mention[]}} Outcome
 * @typedef {Outcome & {label: string, record: string, identifiers: string[], warnings: string[],
 *   file_names: {name: string, owner: string}[]}} Preview
 * @typedef {{object: string, record: string, also: string[]}} Request
 */

/** @type {Record<string, string>} */
const COUNTS = {
  history: t("Entries in the history"),
  conversations: t("Parts of conversations"),
  cards: t("Parts of cards"),
  tasks: t("Goals and results of tasks"),
  settings: t("Views, rules and automations"),
  ledger: t("Entries in the agents' ledger"),
  evidence: t("Evidence to store again"),
  files: t("Files deleted"),
  canceled_tasks: t("Tasks canceled"),
  paused_automations: t("Automations paused"),
  stopped_deliveries: t("Deliveries stopped"),
};

/** @param {string} record */
export const reference = (record) => h("bdi", { dir: "ltr" }, record);

/**
 * @param {string} title
 * @param {unknown[]} items
 * @param {number} total
 */
function listing(title, items, total = items.length) {
  if (!total) return null;
  const more = total > items.length && tn("and {count} more", "and {count} more", total - items.length);
  const lines = [...items, more].filter(Boolean).map((item) => h("li", null, item));
  return h("section", { "aria-label": title }, h("h3", null, title), h("ul", null, lines));
}

/** What a preview and a receipt both show. @param {Outcome} outcome */
export function outcomeOf(outcome) {
  /** @type {Record<string, any>} */
  const counts = { ...outcome, ...outcome.cleared };
  const rows = Object.entries(COUNTS)
    .filter(([name]) => counts[name])
    .map(([name, title]) => [h("dt", null, title), h("dd", null, formatCount(counts[name]))]);
  const mentions = outcome.mentions.map(({ object, record, title, deleted }) => [
    [userText(object), " ", reference(record), " "],
    title && [userText(title), " "],
    deleted && badge(t("Deleted")),
  ]);
  return [
    h("dl.counts", null, rows),
    listing(t("Duplicates that were merged into it"), outcome.merged_records.map(reference)),
    listing(t("Other records that mention them"), mentions, outcome.mention_count),
  ];
}

/** @param {Preview} preview */
function previewOf(preview) {
  const files = preview.file_names.map(({ name, owner }) => [userText(name), " · ", userText(owner)]);
  return [
    preview.warnings.map((warning) => h(".note.warning", null, icon("alert"), userText(warning))),
    listing(t("Removed wherever it appears"), preview.identifiers.map(userText)),
    outcomeOf(preview),
    listing(t("Files that will be deleted"), files, preview.files),
  ];
}

/**
 * @param {Request} body
 * @param {boolean} dryRun
 */
async function erasure(body, dryRun) {
  const options = { query: { dry_run: dryRun }, body };
  return resultOf(await send("POST", "/erasures", options));
}

/**
 * Shows the preview, and erases exactly what was last previewed.
 * @param {string} object
 * @param {string} record
 * @param {() => void} onErased
 */
export function confirmErasure(object, record, onErased) {
  const shown = h(".stack.erasure");
  const spellings = h("textarea", { rows: 2, dir: "auto" });
  const typed = h("input", { required: true, dir: "ltr", autocomplete: "off" });
  const confirmation = h("div");
  const further = () => spellings.value.split("\n").filter((/** @type {string} */ line) => line.trim());
  /** @type {Request | null} */
  let previewed = null;
  let latest = 0;

  async function refresh() {
    const attempt = ++latest;
    const request = { object, record, also: further() };
    previewed = null;
    typed.value = "";
    fill(confirmation);
    fill(shown, loading());
    const preview = await erasure(request, true).catch((error) => error);
    if (attempt !== latest) return;
    if (preview instanceof Error) return fill(shown, errorNote(/** @type {any} */ (preview)));
    previewed = { ...request, record: preview.record };
    typed.pattern = preview.record;
    fill(shown, h("h3", null, userText(preview.label)), previewOf(preview));
    fill(confirmation, labelled(t("To confirm, type {record}", { record: preview.record }), typed));
  }

  async function submit() {
    if (!previewed) throw new Error(t("Nothing can be erased until its preview has been shown."));
    await erasure(previewed, false);
    onErased();
    announce("changed");
    announce("cards");
    toast(h("a", { href: "#/erasures" }, t("Erased. See the receipt.")));
  }

  spellings.addEventListener("change", refresh);
  const hint = t("One to a line, such as a nickname or the name in another script.");
  const options = { submit, submitLabel: t("Erase for good"), tone: "danger" };
  dialog(t("Erase a person"), [labelled(t("Further spellings"), spellings, hint), shown, confirmation], options);
  refresh();
}

/**
 * @param {{me: {permissions: string[]}}} app
 * @param {{slug: string, levels: {delete: string}}} object
 * @param {string} record
 * @param {() => void} onErased
 */
export function eraseButton(app, object, record, onErased) {
  if (!app.me.permissions.includes("workspace.manage") || object.levels.delete !== "all") return null;
  return actionButton("button", [icon("alert"), t("Erase…")], () => confirmErasure(object.slug, record, onErased));
}
