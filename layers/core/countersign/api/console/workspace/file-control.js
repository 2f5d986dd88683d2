// The control of a file field. A file is uploaded when it is chosen, and attached only when its record is saved.

import { fill, h, userText } from "../lib/dom.js";
import { downloadButton, upload } from "../lib/files.js";
import { t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { errorNote, iconButton } from "../lib/ui.js";

/** @typedef {{file: string, name: string}} Attachment */

/**
 * @param {{name: string, read_only?: boolean}} field
 * @param {Attachment | null} [value]
 * @returns {[HTMLElement, () => Attachment | null]}
 */
export function fileControl(field, value) {
  let held = value ?? null;
  /** @type {File | null} */
  let uploading = null;
  const state = h(".actions", { "aria-live": "polite" });
  const input = h("input", { type: "file", hidden: true });
  const picker = h(
    "button.small",
    { type: "button", onclick: () => input.click() },
    icon("upload"),
    t("Choose a file"),
  );

  /** @param {unknown} [failure] */
  function draw(failure) {
    const remove = !field.read_only && iconButton("close", t("Remove the file"), clear);
    const settled = held && [downloadButton(held), remove];
    fill(state, uploading ? [h(".spinner"), userText(uploading.name)] : settled, failure);
  }

  function clear() {
    held = null;
    draw();
    picker.focus();
  }

  input.onchange = async () => {
    const [chosen] = input.files;
    if (!chosen) return;
    uploading = chosen;
    draw();
    const outcome = await upload(chosen).catch(errorNote);
    if (uploading !== chosen) return;
    const arrived = typeof outcome === "string";
    if (arrived) held = { file: outcome, name: chosen.name };
    uploading = null;
    input.value = "";
    draw(!arrived && outcome);
  };

  draw();
  const read = () => {
    if (uploading) throw new Error(t("The file is still being uploaded. Try again."));
    return held;
  };
  return [h(".actions", { role: "group" }, state, !field.read_only && [picker, input]), read];
}
