// An object's likely duplicates, and merging a group of them.

import { preview, tool } from "../lib/api.js";
import { previewOf, toastWithUndo } from "../lib/changes.js";
import { choice, tickBox } from "../lib/controls.js";
import { fill, h, userText } from "../lib/dom.js";
import { t, tn } from "../lib/i18n.js";
import { actionButton, badge, dialog, empty, errorNote, labelled, listTable, loading, paged, when } from "../lib/ui.js";
import { recordAddress } from "./columns.js";

/**
 * @typedef {{record: string, title: string, values: Record<string, unknown>, owner: string,
 *   created_at: string}} Duplicate
 * @typedef {{fields: string[], size: number, records: Duplicate[]}} Group
 * @typedef {{object: {slug: string, levels: Record<string, string>},
 *   schema: {fields: any[], relations: {name: string, many: boolean}[]}}} Context
 */

const PAGE = 20;
const LONG_WORD = /\S{22}/; // such as an address, which may then break anywhere

const cell = (/** @type {string} */ text) => h(LONG_WORD.test(text) ? "span.long" : "span", null, userText(text));

/** @param {Context} context */
export async function duplicates(context) {
  const groups = await paged(async (offset = 0) => {
    const found = await tool("find_duplicates", { object: context.object.slug, limit: PAGE, offset });
    const items = found.groups.map((/** @type {Group} */ group) => groupPanel(context, group, found.compared));
    return { items, next_cursor: offset + PAGE < found.total ? offset + PAGE : null };
  });
  if (groups.length) return h(".duplicates.stack.scrolls", null, groups);
  return empty("check", t("No duplicates were found"), t("Names, emails, phones and web domains were compared."));
}

/**
 * @param {Context} context
 * @param {Group} group
 * @param {string[]} compared
 */
function groupPanel(context, group, compared) {
  const { object } = context;
  /** @param {Duplicate} one */
  const row = (one) => [
    h("a", { href: recordAddress(object, one.record) }, h("bdi", { dir: "ltr" }, one.record)),
    ...compared.map((name) => cell(String(one.values[name] ?? "—"))),
    [userText(one.owner), h("small.muted", null, when(one.created_at))],
  ];
  const mayMerge = object.levels.delete !== "none" && object.levels.update !== "none";
  return h(
    "section.stack",
    null,
    h(
      "header.actions",
      null,
      h("strong", null, tn("{count} record", "{count} records", group.size)),
      group.fields.map((name) => badge(t("Same {name}", { name }))),
      mayMerge && actionButton("button.small", t("Merge"), () => mergeDialog(context, group)),
    ),
    listTable([t("Record"), ...compared, t("Owner")], group.records.map(row)),
  );
}

/**
 * @param {Context} context
 * @param {Group} group
 */
async function mergeDialog({ object, schema }, { records }) {
  const whole = await Promise.all(records.map(({ record }) => tool("get_record", { object: object.slug, record })));
  const included = new Set(records.map(({ record }) => record));
  const winners = new Map();
  let [keep, latest] = [records[0].record, 0];
  /** @type {Record<string, unknown>} */
  let args;
  const [controls, outcome] = [h(".stack"), h("div")];
  const mention = (/** @type {Duplicate} */ { record, title }) => `${record} ${title}`;

  // Where only one link fits, it is chosen like a value.
  const single = schema.relations.filter(({ many }) => !many);
  const linkLabels = new Map();
  for (const { values, links } of whole) {
    for (const { name } of single) {
      const far = links[name]?.records[0];
      values[name] = far?.record;
      if (far) linkLabels.set(name + far.record, mention(far));
    }
  }

  /** @param {{name: string, type?: string, read_only?: boolean}} field */
  function winnerControl({ name, type, read_only: readOnly }) {
    const holders = whole.filter(({ record, values }) => included.has(record) && values[name] != null);
    const differing = [...new Set(holders.map(({ values }) => JSON.stringify(values[name])))];
    if (!differing.includes(winners.get(name))) winners.delete(name);
    if (differing.length < 2 || readOnly || type === "multi_select") return null;
    const usual = (holders.find(({ record }) => record === keep) ?? holders[0]).values[name];
    const label = (/** @type {any} */ value) => linkLabels.get(name + value) ?? String(value.name ?? value);
    const options = differing.map((value) => /** @type {[string, string]} */ ([value, label(JSON.parse(value))]));
    const pick = (/** @type {string} */ value) => winners.set(name, value) && check();
    return labelled(userText(name), choice(options, winners.get(name) ?? JSON.stringify(usual), pick));
  }

  function draw() {
    /** @param {Duplicate} one */
    const box = (one) =>
      tickBox(t("Merge {record}", { record: mention(one) }), included.has(one.record), (ticked) => {
        included[ticked ? "add" : "delete"](one.record);
        draw();
      });
    const kept = choice(
      records.map((one) => [one.record, mention(one)]),
      keep,
      (record) => {
        keep = record;
        included.add(record);
        draw();
      },
    );
    const others = records.length > 2 && records.filter(({ record }) => record !== keep).map(box);
    fill(
      controls,
      labelled(t("Keep"), kept),
      others,
      h(".columns", null, [...schema.fields, ...single].map(winnerControl)),
    );
    check();
  }

  async function check() {
    const attempt = ++latest;
    const values = Object.fromEntries([...winners].map(([name, value]) => [name, JSON.parse(value)]));
    const merge = [...included].filter((record) => record !== keep);
    args = { object: object.slug, keep, merge, values };
    confirm.disabled = true;
    fill(outcome, merge.length > 0 && loading());
    const shown = merge.length && (await preview("merge_records", args).catch((error) => ({ error })));
    if (!shown || attempt !== latest) return;
    confirm.disabled = Boolean(shown.error);
    fill(confirm, shown.held_by ? t("Send for approval") : t("Merge"));
    fill(outcome, shown.error ? errorNote(shown.error) : previewOf(shown));
  }

  const submit = async () => toastWithUndo(t("Merged"), (await tool("merge_records", args)).change);
  const options = { submit, submitLabel: t("Merge"), tone: "danger", kind: "wide" };
  const confirm = dialog(t("Merge duplicates"), [controls, outcome], options).querySelector("[type=submit]");
  draw();
}
