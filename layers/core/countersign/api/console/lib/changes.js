// How a change is shown before it is made, and how it is undone afterwards.

import { preview, tool } from "./api.js";
import { deliveryStatus, effectContent } from "./deliveries.js";
import { h, userText } from "./dom.js";
import { formatMoney, t, tn } from "./i18n.js";
import { icon } from "./icons.js";
import { actionButton, badge, dialog, toast } from "./ui.js";

// A list such as "#14 Ann, #15 Bo" breaks between its records, or a right-to-left page would interleave their words.
const BETWEEN_RECORDS = /\p{Po} (?=\u2068?#\d)/u;

export function plain(value, currency) {
  if (currency) return userText(formatMoney(value, currency));
  const records = typeof value === "string" && /^\u2068?#\d/.test(value) ? value.split(BETWEEN_RECORDS) : [];
  if (records.length > 1) return records.map((name, index) => [index > 0 && t(", "), h("span.listed-record", null, userText(name))]);
  if (typeof value === "boolean") return value ? t("Yes") : t("No");
  if (Array.isArray(value)) return value.map((item, index) => [index > 0 && t(", "), plain(item)]);
  if (value?.file && value.name) return userText(value.name);
  return userText(typeof value === "object" ? JSON.stringify(value) : value);
}

/** A table of `[{field, before, after}]`. A side that is empty throughout is left out. `format(field, value)`
 * may give a value's content. Rows named "X: …" that follow a row named X are shown as its parts. */
export function differences(changes, format = () => null) {
  if (!changes.length) return null;
  const [before, after] = ["before", "after"].map((side) => changes.some((change) => change[side] != null));
  const heading = (text) => h("th", { scope: "col" }, text);
  const head = [h("td"), before && heading(t("Before")), after && heading(t("After"))];
  const cell = (field, value, mark, currency) =>
    h("td", null, value == null ? h("span.muted", null, "—") : h(mark, null, format(field, value) ?? plain(value, currency)));
  let prefix;
  const row = ({ field, ...change }) => {
    const isPart = prefix && field.startsWith(prefix);
    if (!isPart) prefix = `${field}: `;
    const name = h("th", { scope: "row" }, userText(isPart ? field.slice(prefix.length) : field));
    return h(isPart ? "tr.part" : "tr", null, name, before && cell(field, change.before, "del", change.currency), after && cell(field, change.after, "ins", change.currency));
  };
  return h(
    "table.differences",
    null,
    h("thead", null, h("tr", null, head)),
    h("tbody", null, changes.map(row)),
  );
}

export function previewOf({ changes, affected_records: affected, warnings, effect }, format) {
  const records = tn("{count} record affected", "{count} records affected", affected);
  return h(
    ".preview",
    null,
    warnings.map((warning) => h(".note.warning", null, icon("alert"), userText(warning))),
    affected > 0 && h("p.affected", null, icon("table"), records),
    differences(changes, format),
    effect && h("section.sends", null, h(".actions", null, h("strong", null, t("Sends outside")), badge(t("Cannot be undone"), "warning")), effectContent(effect)),
  );
}

/** Show what a tool would do, and call it once the person agrees. Unless `onDone` takes over, a delete offers its undo. */
export async function confirmThenCall(name, args, { submitLabel, tone, onDone } = {}) {
  const shown = await preview(name, args);
  const offerUndo = ({ change }) => {
    if (name.startsWith("delete_")) toastWithUndo(t("Deleted"), change);
  };
  const submit = () => tool(name, args).then((result) => result.held || (onDone ?? offerUndo)(result));
  dialog(userText(shown.label), previewOf(shown), { submit, submitLabel: shown.held_by ? t("Send for approval") : submitLabel, tone });
}

let mayUndo = () => true;
export const offerUndoIf = (test) => (mayUndo = test);

export function undoButton(change, onDone) {
  if (!mayUndo()) return null;
  const submitLabel = t("Undo");
  const undo = () => confirmThenCall("undo_change", { change }, { submitLabel, tone: "danger", onDone });
  return actionButton("button.quiet.small", [icon("undo"), submitLabel], undo);
}

/** After a direct edit. */
export function toastWithUndo(text, change) {
  if (change) toast([h("span", null, text), undoButton(change)]);
}

/** `[{change, label, undone}]`, as the server read it from the change log. */
export function receipt(changes) {
  if (!changes.length) return null;
  const line = ({ change, label, undone, redone_by: redo, delivery }) => {
    const mark = h("span.badge", null, t("Undone"));
    const button = undoButton(redo ?? change, () => button.replaceWith(mark));
    return [h("li", null, icon(delivery ? "send" : "check"), userText(label), undone ? mark : button), delivery && h("li.delivery-line", null, deliveryStatus(delivery))];
  };
  const title = t("Receipt");
  return h("section.receipt", { "aria-label": title }, h("h3", null, title), h("ul", null, changes.map(line)));
}
