import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { empty, pageHeader } from "../lib/ui.js";
import { acceptDrops, filePicker, importDialog } from "../workspace/transfer.js";

export function page({ app }) {
  const open = async (name) => {
    app.objects = (await get("/objects")).items;
    const made = app.objects.find((object) => object.name.toLowerCase() === name.trim().toLowerCase());
    if (made) location.hash = `#/objects/${made.slug}`;
  };
  const importFile = (file) => importDialog(file, null, open);
  const invitation = empty(
    "upload",
    t("Drop a CSV or Excel file here"),
    t("You see a preview before anything is imported."),
    filePicker(t("Choose a file"), importFile),
  );
  return [pageHeader(t("Import a table")), acceptDrops(h(".panel.drop-zone", null, invitation), importFile)];
}
