// Import files as one change: the server's suggestions as controls, then a preview, and then the import.

import { preview, tool } from "../lib/api.js";
import { previewOf, toastWithUndo, undoButton } from "../lib/changes.js";
import { tickBox } from "../lib/controls.js";
import { fill, h, userText } from "../lib/dom.js";
import { downloadButton, filePicker, upload } from "../lib/files.js";
import { formatCount, t } from "../lib/i18n.js";
import { actionButton, dialog, errorNote, listTable, loading } from "../lib/ui.js";
import { argumentsOf, farObject, planOf } from "./plan.js";
import { readingControls, tableForm } from "./table-form.js";

/**
 * @typedef {import("./plan.js").Plan} Plan
 * @typedef {{row: number, column: string | null, message: string, source?: string}} RowError
 * @typedef {{objects: {name: string}[], me: {permissions: string[]}}} App
 */

const CHECKED_AT_ONCE_ROWS = 2000; // a larger preview is a job, so it waits to be asked for
const PAUSE_MS = 300;

/** Nothing is imported but what the preview on show was made from.
 * @param {App} app
 * @param {File[]} files
 * @param {string | null} objectName
 * @param {(objectName: string) => unknown} [onImported]
 */
export function importWizard(app, files, objectName, onImported) {
  const [forms, outcome] = [h(".stack"), h(".stack", { role: "region", "aria-label": t("Preview") })];
  /** @type {Record<string, any>[]} Each table's file, and how it is to be read. */
  let sources = [];
  /** @type {Record<string, any> | null} */
  let previewed = null;
  let [latest, skipping] = [0, false];
  /** @type {string[]} */
  let leftOut = [];
  /** @type {import("./table-form.js").Wizard} */
  const wizard = {
    plans: [],
    schemas: new Map(),
    objects: app.objects.map(({ name }) => name),
    members: [],
    permissions: app.me.permissions,
    async changed() {
      const attempt = invalidate();
      try {
        await readFarObjects(wizard);
      } catch (error) {
        return attempt === latest && hold(errorNote(/** @type {any} */ (error)));
      }
      if (attempt !== latest) return;
      draw();
      const rows = wizard.plans.reduce((sum, { summary }) => sum + summary.rows, 0);
      if (rows > CHECKED_AT_ONCE_ROWS) hold(actionButton("button", t("Check every row"), check));
      else setTimeout(() => attempt === latest && element.open && check(), PAUSE_MS);
    },
    reread: () => inspect(),
  };

  /** @param {{done: number, total: number}} progress */
  const showProgress = ({ done, total }) =>
    fill(outcome, h("progress", { value: done, max: total, "aria-label": t("Progress") }));

  /** Say why Import is disabled beside it, since the columns may fill several screens.
   * @param {unknown} reason
   * @param {unknown} [details] */
  function hold(reason, details) {
    fill(outcome, details);
    fill(pinned, reason);
  }

  function invalidate() {
    fill(pinned);
    previewed = null;
    importButton.disabled = true;
    fill(outcome, loading());
    return ++latest;
  }

  /** @param {File[]} more */
  async function add(more) {
    invalidate();
    try {
      for (const file of more) sources.push({ file: await upload(file), object: objectName ?? undefined });
    } catch (error) {
      return hold(errorNote(/** @type {any} */ (error)));
    }
    objectName = null; // a file that is added later is for another object
    return inspect();
  }

  async function inspect() {
    const attempt = invalidate();
    const asked = sources.map(({ file, object, sheet, header_row, encoding, phone_region }) => ({
      file,
      object,
      sheet,
      header_row,
      encoding,
      phone_region,
    }));
    try {
      const found = await tool("inspect_files", { files: asked }, showProgress);
      const plans = await plansOf(wizard, found);
      if (attempt !== latest) return;
      [wizard.plans, sources, leftOut] = [plans, plans.map(({ args }) => args), found.left_out];
      wizard.changed();
    } catch (error) {
      if (attempt !== latest) return;
      if (!wizard.plans.length || wizard.plans.length !== sources.length) {
        const unread = sources.slice(wizard.plans.length);
        forms.querySelector(".unread")?.remove();
        forms.append(
          h(
            ".columns.unread",
            null,
            unread.map((source) => readingControls(source, inspect)),
          ),
        );
      }
      hold(errorNote(/** @type {any} */ (error)));
    }
  }

  function draw() {
    const controls = () => [...forms.querySelectorAll("input, select, summary")];
    const focused = controls().indexOf(/** @type {Element} */ (document.activeElement));
    const open = [...forms.querySelectorAll("details")].map((details) => details.open);
    /** @param {Plan} plan */
    const leaveOut = (plan) => () => {
      sources = sources.filter((source) => source !== plan.args);
      inspect();
    };
    fill(
      forms,
      leftOut.map((reason) => h(".note.warning", null, userText(reason))),
      wizard.plans.map((plan) => tableForm(wizard, plan, wizard.plans.length > 1 ? leaveOut(plan) : null)),
    );
    for (const [index, details] of forms.querySelectorAll("details").entries()) details.open = open[index];
    controls()[focused]?.focus({ preventScroll: true });
  }

  const skipBox = () =>
    tickBox(t("Skip the rows with problems, and give them back as a file"), skipping, (ticked) => {
      skipping = ticked;
      check();
    });

  async function check() {
    const attempt = invalidate();
    const [first, ...also] = wizard.plans.map(argumentsOf);
    const args = { ...first, also, on_error: skipping ? "skip" : "refuse" };
    try {
      const shown = await preview("import_records", args, showProgress);
      if (attempt !== latest) return;
      previewed = args;
      importButton.disabled = false;
      fill(importButton, shown.held_by ? t("Send for approval") : t("Import"));
      fill(outcome, shown.error_count > 0 && [problems(shown), skipBox()], previewOf(shown));
    } catch (caught) {
      if (attempt !== latest) return;
      const error = /** @type {any} */ (caught);
      const listed = error.details?.errors;
      if (error.details?.argument) for (const details of forms.querySelectorAll("details")) details.open = true;
      const show = listed && actionButton("button.quiet.small", t("Show the problems"), () => outcome.scrollIntoView());
      hold([errorNote(error), show], listed && [problems(error.details), skipBox()]);
    }
  }

  const submit = async () => {
    const args = /** @type {Record<string, any>} */ (previewed);
    const result = await tool("import_records", args, showProgress, wizard);
    if (result.held) return;
    report(result);
    await onImported?.(args.object);
  };
  const known = h(
    "datalist",
    { id: "import-objects" },
    wizard.objects.map((value) => h("option", { value })),
  );
  const more = h(".actions", null, filePicker(t("Add another file"), add));
  const options = { submit, submitLabel: t("Import"), kind: "widest" };
  const element = dialog(t("Import"), [forms, more, outcome, known], options);
  const importButton = element.querySelector("[type=submit]");
  const pinned = element.querySelector(".dialog-failure");
  add(files);
}

/**
 * @param {import("./table-form.js").Wizard} wizard
 * @param {string} object
 */
async function readSchema(wizard, object) {
  const schema = await tool("get_object_fields", { object });
  wizard.schemas.set(object, schema);
  return schema;
}

/** Read the fields by which the columns could link.
 * @param {import("./table-form.js").Wizard} wizard */
function readFarObjects(wizard) {
  const far = wizard.plans.flatMap((plan) =>
    plan.places.filter(({ kind }) => kind === "link").map(({ to }) => farObject(plan, to)),
  );
  const unread = wizard.objects.filter((name) => far.includes(name) && !wizard.schemas.has(name));
  return Promise.all(unread.map((name) => readSchema(wizard, name)));
}

/**
 * @param {import("./table-form.js").Wizard} wizard
 * @param {{arguments: Record<string, any>, tables: import("./plan.js").Summary[]}} found
 */
async function plansOf(wizard, found) {
  const suggested = [found.arguments, ...(found.arguments.also ?? [])];
  const schemas = await Promise.all(
    found.tables.map((table, at) => !table.new_object && readSchema(wizard, suggested[at].object)),
  );
  if (!wizard.members.length && found.tables.some((table) => table.unknown_owners.length)) {
    const { members } = await tool("list_members");
    wizard.members = members.map((/** @type {any} */ { name, email }) => [email ?? name, name]);
  }
  const objects = [...wizard.objects, ...suggested.map(({ object }) => object)];
  return found.tables.map((table, at) => planOf(table, suggested[at], schemas[at] || null, objects));
}

/** @param {{errors: RowError[], error_count: number}} found */
function problems({ errors, error_count: count }) {
  /** @param {RowError} error */
  const line = ({ source, row, column, message }) => [
    [source && [userText(source), " · "], formatCount(row)],
    column && userText(column),
    userText(message),
  ];
  return h(
    ".import-problems.stack",
    null,
    listTable([t("Row"), t("Column"), t("Problem")], errors.map(line)),
    count > errors.length && h("small.muted", null, t("The first {shown} of {count}", { shown: errors.length, count })),
  );
}

/** @param {{change: string, created: number, updated: number, skipped: number, rejects: any[]}} result */
function report({ change, created, updated, skipped, rejects }) {
  const done = t("{created} added, {updated} updated", { created, updated });
  if (!rejects.length) return toastWithUndo(done, change);
  const advice = t("Rows skipped: {skipped}. Mend them in this file, and import it in the same way.", { skipped });
  const actions = h(".actions", null, rejects.map(downloadButton), change && undoButton(change, () => shown.close()));
  const shown = dialog(done, [h("p", null, advice), actions]);
}
