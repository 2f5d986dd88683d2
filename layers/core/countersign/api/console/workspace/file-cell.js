// A file field's cell. It is edited in a dialog, since a file picker takes the focus and so would close a cell's editor.

import { h, userText } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { dialog, iconButton } from "../lib/ui.js";
import { updateRecord } from "./saving.js";
import { showValue, valueControl } from "./values.js";

/**
 * @param {{slug: string}} object
 * @param {{record: string, values: Record<string, unknown>}} record
 * @param {{name: string, type: string, slug: string}} field
 */
export function fileCell(object, record, field) {
  const seen = record.values[field.name];
  function edit() {
    const [control, read, isTouched] = valueControl(field, seen);
    const submit = () => (isTouched() ? updateRecord(object, record, [{ field, value: read(), seen }], control) : null);
    const options = { submit, submitLabel: t("Save") };
    dialog(userText(field.name), control, options);
  }
  const button = iconButton(seen ? "edit" : "upload", t("Set {name}", { name: field.name }), edit);
  button.dataset.key = `${record.record} ${field.slug}`;
  return h("td", null, h(".cell", null, showValue(field, seen), button));
}
