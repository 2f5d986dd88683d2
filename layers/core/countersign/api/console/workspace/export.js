// Export what an object's page shows.

import { resultOf, send } from "../lib/api.js";
import { choice, tickBox } from "../lib/controls.js";
import { fill, h } from "../lib/dom.js";
import { download } from "../lib/files.js";
import { t } from "../lib/i18n.js";
import { dialog, labelled } from "../lib/ui.js";

/** @param {Record<string, unknown>} shown the object, and the view, filters, search, sort and columns that are on screen */
export function exportDialog(shown) {
  const body = { ...shown, format: "csv", all_columns: false };
  const status = h("div");
  /** @param {{done: number, total: number}} progress */
  const showProgress = ({ done, total }) =>
    fill(status, h("progress", { value: done, max: total, "aria-label": t("Progress") }));
  const submit = async () => {
    const response = await send("POST", "/exports", /** @type {any} */ ({ body }));
    await download(await resultOf(response, showProgress));
  };
  const formats = choice(
    [
      ["csv", "CSV"],
      ["xlsx", "Excel (xlsx)"],
    ],
    body.format,
    (format) => Object.assign(body, { format }),
  );
  const everything = tickBox(t("All columns, with record numbers, so that it can be imported back"), false, (ticked) =>
    Object.assign(body, { all_columns: ticked }),
  );
  const options = { submit, submitLabel: t("Export") };
  dialog(t("Export"), [labelled(t("Format"), formats), everything, status], options);
}
