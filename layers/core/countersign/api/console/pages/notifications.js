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
 * @param {boolean} checked
 * @param {(wanted: boolean) => Promise<unknown>} save
 */
function choice(checked, save) {
  const box = h("input", { type: "checkbox", checked });
  box.addEventListener("change", async () => {
    const wanted = box.checked;
    try {
      await save(wanted);
      toast(t("Saved"));
    } catch (error) {
      box.checked = !wanted;
      toast(/** @type {Error} */ (error).message, "danger");
    }
  });
  return box;
}

/** @param {{id: string, object: string, view: string, schedule: string, wanted: boolean}} report */
function reportChoice({ id, object, view, schedule, wanted }) {
  const box = choice(wanted, (ticked) => request("PUT", `/me/reports/${id}`, { body: { wanted: ticked } }));
  return h("label.check", null, box, t("{view} of {object}: {schedule}", { view, object, schedule }));
}

/** @param {Choices} choices */
function destination({ available, email }) {
  if (!available) return h(".note.warning", null, t("This deployment sends no email."));
  if (!email)
    return h(".note.warning", null, t("You have no email address here, so nothing is sent. An admin can add one."));
  const text = t("Emails go to {address}. One about a card links to it, and holds no record's values.", {
    address: email,
  });
  return h("p.muted", null, text);
}

export function page() {
  const content = h(".stack");
  load(content, async () => {
    /** @type {[Choices, {items: Parameters<typeof reportChoice>[0][]}]} */
    const [choices, { items: reports }] = await Promise.all([get(PATH), get("/me/reports")]);
    const boxes = Object.entries(OCCASIONS).map(([occasion, text]) => {
      const box = choice(choices[occasion], (wanted) => request("PATCH", PATH, { body: { [occasion]: wanted } }));
      return h("label.check", null, box, text);
    });
    return [
      destination(choices),
      h("fieldset.form-part", null, h("legend", null, t("Email me when")), boxes),
      reports.length > 0 && h("fieldset.form-part", null, h("legend", null, t("Reports")), reports.map(reportChoice)),
    ];
  });
  return [pageHeader(t("Emails")), content];
}
