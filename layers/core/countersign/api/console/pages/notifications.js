// #/notifications: which emails the person gets. Each email's footer links here.

import { get, request } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { load, pageHeader, toast } from "../lib/ui.js";

/** @typedef {Record<string, boolean> & {email: string | null, available: boolean}} Choices */

const PATH = "/me/notifications";
const OCCASIONS = {
  waiting: t("A card waits for me"),
  expiring: t("A card is about to expire"),
  decided: t("My request is decided"),
};

/**
 * A tick box that is saved as soon as it is changed.
 * @param {string} occasion
 * @param {boolean} checked
 */
function choice(occasion, checked) {
  const box = h("input", { type: "checkbox", checked });
  box.addEventListener("change", async () => {
    const wanted = box.checked;
    try {
      await request("PATCH", PATH, { body: { [occasion]: wanted } });
      toast(t("Saved"));
    } catch (error) {
      box.checked = !wanted;
      toast(/** @type {Error} */ (error).message, "danger");
    }
  });
  return box;
}

/** @param {Choices} choices */
function destination({ available, email }) {
  if (!available) return h(".note.warning", null, t("This deployment sends no email."));
  if (!email)
    return h(".note.warning", null, t("You have no email address here, so nothing is sent. An admin can add one."));
  const text = t("Emails go to {address}. They link to the card, and hold no record's values.", { address: email });
  return h("p.muted", null, text);
}

export function page() {
  const content = h(".stack");
  load(content, async () => {
    /** @type {Choices} */
    const choices = await get(PATH);
    const boxes = Object.entries(OCCASIONS).map(([occasion, text]) =>
      h("label.check", null, choice(occasion, choices[occasion]), text),
    );
    return [destination(choices), h("fieldset.form-part", null, h("legend", null, t("Email me when")), boxes)];
  });
  return [pageHeader(t("Emails")), content];
}
