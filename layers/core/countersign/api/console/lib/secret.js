// A secret that the server shows only once.

import { h } from "./dom.js";
import { t } from "./i18n.js";
import { actionButton, dialog, labelled, toast } from "./ui.js";

/**
 * @param {string} title
 * @param {string} secret
 */
export function showOnce(title, secret) {
  const box = h("input", { value: secret, readonly: true, dir: "ltr", onfocus: () => box.select() });
  const copy = actionButton("button.primary", t("Copy"), async () => {
    await navigator.clipboard.writeText(secret);
    toast(t("Copied"));
  });
  dialog(title, [labelled(t("Copy it now. It is never shown again."), box), h(".actions", null, copy)]);
}
