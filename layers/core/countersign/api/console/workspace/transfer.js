// Files in and out: import with a preview, and export.

import { argumentName } from "../chat/words.js";
import { ApiError, post, preview, request, resultOf, send, tool } from "../lib/api.js";
import { previewOf, toastWithUndo } from "../lib/changes.js";
import { fill, h, userText } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { dialog, errorNote, labelled, loading } from "../lib/ui.js";

const MAX_DIRECT_BYTES = 4 * 1024 * 1024;

async function upload(file) {
  if (file.size <= MAX_DIRECT_BYTES) return (await request("POST", "/files", { query: { name: file.name }, body: file })).file;
  const { file: reference, url, fields } = await post("/files/uploads", { name: file.name });
  const body = new FormData();
  for (const [name, value] of [...Object.entries(fields), ["file", file]]) body.append(name, value);
  if (!(await fetch(url, { method: "POST", body })).ok) {
    throw new ApiError({ message: t("The upload was refused. A file may be 50 MB at most.") });
  }
  return reference;
}

const choice = (options) => h("select", null, options.map(([value, text]) => h("option", { value }, text)));

function importOptions() {
  const automatic = ["", t("From the file")];
  const controls = {
    date_order: choice([automatic, ["dmy", t("Day first")], ["mdy", t("Month first")], ["ymd", t("Year first")]]),
    decimal_mark: choice([automatic, [".", "1,234.5"], [",", "1.234,5"]]),
    encoding: choice([["", "UTF-8"], ["windows-1256", "Windows-1256"], ["windows-1252", "Windows-1252"], ["utf-16", "UTF-16"]]),
    sheet: h("input", { dir: "auto" }),
    header_row: h("input", { type: "number", min: 1 }),
    match_on: h("input", { dir: "auto" }),
  };
  const mapping = h("textarea", { rows: 2, dir: "auto" });
  const mappingHint = t("Column = Field, one on each line. Nothing after = leaves the column out.");
  const element = h(
    "details.import-options",
    null,
    h("summary", null, t("How to read the file")),
    h(".columns", null, Object.entries(controls).map(([key, control]) => labelled(argumentName(key), control))),
    labelled(t("Columns"), mapping, mappingHint),
  );
  const read = () => {
    const pairs = [...mapping.value.matchAll(/^(.+)=(.*)$/gm)].map(([, column, field]) => [column.trim(), field.trim() || null]);
    const given = Object.entries(controls).filter(([, control]) => control.value);
    return { ...Object.fromEntries(given.map(([key, control]) => [key, control.value])), mapping: Object.fromEntries(pairs) };
  };
  return [element, read];
}

/** Nothing is imported but what the preview on show was made from. */
export function importDialog(file, objectName, onImported) {
  const name = h("input", { required: true, dir: "auto", value: objectName ?? file.name.replace(/\.\w+$/, "") });
  const [options, readOptions] = importOptions();
  const outcome = h("div");
  const showProgress = ({ done, total }) => fill(outcome, h("progress", { value: done, max: total }));
  const uploaded = upload(file);
  let previewed;
  let latest = 0;

  async function check() {
    const attempt = ++latest;
    importButton.disabled = true;
    fill(outcome, loading());
    try {
      const args = { object: name.value, file: await uploaded, ...readOptions() };
      const shown = await preview("import_records", args, showProgress);
      if (attempt !== latest) return;
      previewed = args;
      importButton.disabled = false;
      fill(importButton, shown.held_by ? t("Send for approval") : t("Import"));
      fill(outcome, previewOf(shown));
    } catch (error) {
      if (attempt !== latest) return;
      options.open = true;
      fill(outcome, errorNote(error)).scrollIntoView({ block: "nearest" }); // the options can push it out of sight
    }
  }
  const submit = async () => {
    const { change, created, updated, held } = await tool("import_records", previewed, showProgress, uploaded);
    if (held) return;
    toastWithUndo(t("{created} added, {updated} updated", { created, updated }), change);
    await onImported?.(previewed.object);
  };
  const destination = labelled(t("Into the object"), name, t("A new name creates one from the columns."));
  const form = h(".stack", { onchange: check }, !objectName && destination, options);
  const element = dialog(userText(file.name), [form, outcome], { submit, submitLabel: t("Import"), kind: "wide" });
  const importButton = element.querySelector("[type=submit]");
  check();
}

export function filePicker(label, onFile) {
  const input = h("input", { type: "file", accept: ".csv,.tsv,.txt,.xlsx", hidden: true });
  input.onchange = () => (input.files.length && onFile(input.files[0]), (input.value = ""));
  return [h("button", { type: "button", onclick: () => input.click() }, icon("upload"), label), input];
}

export function acceptDrops(element, onFile) {
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  element.addEventListener("dragover", (event) => hasFiles(event) && (event.preventDefault(), element.classList.add("dropping")));
  element.addEventListener("dragleave", () => element.classList.remove("dropping"));
  element.addEventListener("drop", (event) => {
    element.classList.remove("dropping");
    if (hasFiles(event)) (event.preventDefault(), onFile(event.dataTransfer.files[0]));
  });
  return element;
}

export async function exportCsv(object, view) {
  const { file, name } = await resultOf(await send("POST", "/exports", { body: { object: object.slug, view: view?.name } }));
  const href = URL.createObjectURL(await (await send("GET", `/files/${file}`)).blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
