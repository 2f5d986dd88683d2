// Edit one call's arguments before approving it.

import { FIXED, writePart } from "../forms/call.js";
import { remediable } from "../forms/refusals.js";
import { userText } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { dialog } from "../lib/ui.js";

const MAX_EDIT_BYTES = 4 * 1024 * 1024; // well inside what one request may carry

export const isEditable = (write) => write.abridged || Object.keys(write.args).some((key) => !FIXED.has(key));

/** `others` are the card's other writes. `save` gets the new arguments. If it fails, the form stays open with what was typed. */
export async function editCall(write, others, save) {
  const { content, submit } = remediable(await writePart(write, others), async (args) => {
    if (new Blob([JSON.stringify(args)]).size > MAX_EDIT_BYTES) throw new Error(t("This edit is too large to send. Shorten it."));
    await save(args);
    return true;
  });
  dialog(userText(write.label), content, { submit, submitLabel: t("Use this"), kind: "medium" });
}
