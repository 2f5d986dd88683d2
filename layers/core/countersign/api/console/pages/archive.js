// #/archive: download the whole workspace as one file, or restore one into this empty workspace.

import { announce, post, resultOf, send } from "../lib/api.js";
import { fill, h, userText } from "../lib/dom.js";
import { download, postForm } from "../lib/files.js";
import { formatCount, formatMoment, t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { actionButton, dialog, empty, errorNote, listTable, pageHeader, toast } from "../lib/ui.js";

/**
 * @typedef {Record<string, number>} Contents
 * @typedef {{workspace: string, exported_at: string, contents: Contents, warnings: string[]}} Restored
 */

const KINDS = {
  objects: t("Objects"),
  records: t("Records"),
  links: t("Links"),
  views: t("Views"),
  automations: t("Automations"),
  rules: t("Approval rules"),
  members: t("Members"),
  files: t("Files"),
  changes: t("Changes in the history"),
};

/**
 * Show a bar in `host` until the work ends. The bar has no value until the work reports one.
 * @template T
 * @param {HTMLElement} host
 * @param {string} label
 * @param {(onProgress: (progress: {done: number, total: number}) => void) => Promise<T>} work
 */
async function withProgress(host, label, work) {
  const bar = h("progress");
  fill(host, h("label.field", null, h("span", null, label), bar));
  try {
    return await work(({ done, total }) => total > 0 && Object.assign(bar, { max: total, value: done }));
  } finally {
    fill(host);
  }
}

/**
 * @param {string} path
 * @param {(progress: {done: number, total: number}) => void} onProgress
 * @param {Record<string, boolean>} query
 */
const runJob = async (path, onProgress, query = {}) => resultOf(await send("POST", path, { query }), onProgress);

/** @param {HTMLElement} status */
function makeArchive(status) {
  return withProgress(status, t("Making the archive…"), async (onProgress) => {
    await download(await runJob("/archives", onProgress), "/archives");
  });
}

/**
 * @param {File} archive
 * @returns {Promise<string>} The address at which to restore it.
 */
async function upload(archive) {
  const file = await postForm(await post("/archives/uploads", { name: archive.name, bytes: archive.size }), archive);
  return `/archives/${file}/restore`;
}

/** @param {Restored} preview */
function summary({ workspace, exported_at, contents, warnings }) {
  const rows = Object.entries(KINDS).map(([kind, title]) => [title, formatCount(contents[kind])]);
  return [
    h("p", null, t("{workspace}, as it was on {moment}", { workspace, moment: formatMoment(exported_at) })),
    warnings.map((warning) => h(".note.warning", null, icon("alert"), userText(warning))),
    listTable([t("Contents"), t("Count")], rows),
  ];
}

/**
 * Nothing is restored until its preview has been seen.
 * @param {File} archive
 * @param {HTMLElement} status
 */
async function offerRestore(archive, status) {
  const path = await withProgress(status, t("Uploading…"), () => upload(archive));
  const check = t("Checking the archive…");
  const preview = await withProgress(status, check, (onProgress) => runJob(path, onProgress, { dry_run: true }));
  const restoring = h("div");
  const submit = async () => {
    await withProgress(restoring, t("Restoring…"), (onProgress) => runJob(path, onProgress));
    toast(t("The workspace has been restored."));
    announce("changed");
  };
  const final = h("p", null, t("A restore cannot be undone."));
  const options = { submit, submitLabel: t("Restore") };
  dialog(userText(archive.name), [summary(preview), final, restoring], options);
}

function exportPanel() {
  const status = h("div");
  const failed = (/** @type {any} */ error) => fill(status, errorNote(error));
  const button = actionButton("button", t("Download an archive"), () => makeArchive(status), failed);
  const hint = t("One file with the structure, records, members and history. It is not encrypted, so keep it safe.");
  return h(".panel", null, empty("download", t("Take everything out"), hint, button, status));
}

function restorePanel() {
  const status = h("div");
  const input = h("input", { type: "file", accept: ".zip", hidden: true });
  const button = h("button", { type: "button", onclick: () => input.click() }, t("Choose an archive"));
  input.onchange = async () => {
    const [archive] = input.files;
    if (!archive) return;
    input.value = "";
    button.disabled = true;
    await offerRestore(archive, status).catch((error) => fill(status, errorNote(error)));
    button.disabled = false;
  };
  const hint = t("It goes only into an empty workspace. You see a preview first.");
  return h(".panel", null, empty("upload", t("Restore an archive"), hint, button, input, status));
}

export const page = () => [pageHeader(t("Archive")), exportPanel(), restorePanel()];
