import { importWizard } from "../import/wizard.js";
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { acceptDrops, filePicker } from "../lib/files.js";
import { t } from "../lib/i18n.js";
import { empty, pageHeader } from "../lib/ui.js";

export function page({ app }) {
  const open = async (name) => {
    app.objects = (await get("/objects")).items;
    const made = app.objects.find((object) => object.name.toLowerCase() === name.trim().toLowerCase());
    if (made) location.hash = `#/objects/${made.slug}`;
  };
  const importFile = (files) => importWizard(app, files, null, open);
  const invitation = empty(
    "upload",
    t("Drop CSV or Excel files here"),
    t("You see a preview before anything is imported."),
    filePicker(t("Choose files"), importFile),
  );
  return [pageHeader(t("Import a table")), acceptDrops(h(".panel.drop-zone", null, invitation), importFile)];
}
