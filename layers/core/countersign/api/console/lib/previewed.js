// A form's write that is shown as its card would be, before it is saved.

import { preview } from "./api.js";
import { previewOf } from "./changes.js";
import { fill, h } from "./dom.js";
import { t } from "./i18n.js";

/** `wasShown` is true of a call whose preview is on screen. For any other, it puts the preview there. */
export function previewPane() {
  const element = h(".stack", { role: "status" });
  let shown = "";
  /**
   * @param {string} name
   * @param {object} args
   */
  async function wasShown(name, args) {
    if (shown === JSON.stringify(args)) return true;
    shown = "";
    fill(element);
    fill(element, previewOf(await preview(name, args)), h("p.muted", null, t("Save again to make this change.")));
    shown = JSON.stringify(args);
    element.scrollIntoView({ block: "nearest" });
    return false;
  }
  return { element, wasShown };
}
