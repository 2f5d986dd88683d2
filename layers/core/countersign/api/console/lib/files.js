// Files to and from the server, and the controls that take one from a person.

import { ApiError, post, request, send } from "./api.js";
import { h, userText } from "./dom.js";
import { t } from "./i18n.js";
import { icon } from "./icons.js";
import { actionButton } from "./ui.js";

const MAX_DIRECT_BYTES = 4 * 1024 * 1024;
export const TABLE_FILES = ".csv,.tsv,.txt,.xlsx,.xls,.ods";

/**
 * @param {File} file
 * @returns {Promise<string>} its reference
 */
export async function upload(file) {
  if (file.size <= MAX_DIRECT_BYTES) {
    const options = /** @type {any} */ ({ query: { name: file.name }, body: file });
    return (await request("POST", "/files", options)).file;
  }
  return postForm(await post("/files/uploads", { name: file.name }), file);
}

/** Send a file straight to the file store.
 * @param {{file: string, url: string, fields: Record<string, string>}} form as the server signed it
 * @param {File} file
 */
export async function postForm({ file: reference, url, fields }, file) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  body.append("file", file);
  const response = await fetch(url, { method: "POST", body }).catch(() => null);
  const message = t("The upload failed. The file may be too large.");
  if (!response?.ok) throw new ApiError({ code: "upload_failed", message, details: null });
  return reference;
}

/** @param {{file: string, name: string}} stored */
export async function download({ file, name }, route = "/files") {
  const href = URL.createObjectURL(await (await send("GET", `${route}/${file}`)).blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** @param {{file: string, name: string}} stored */
export const downloadButton = (stored) =>
  actionButton("button.small.file", [icon("download"), userText(stored.name)], () => download(stored));

/**
 * @param {(files: File[]) => void} onFiles
 * @param {string} accept
 * @returns {HTMLInputElement} a hidden input, which opens the picker when it is clicked
 */
export function fileInput(onFiles, accept = TABLE_FILES) {
  const input = h("input", { type: "file", accept, multiple: true, hidden: true });
  input.onchange = () => {
    if (input.files.length) onFiles([...input.files]);
    input.value = "";
  };
  return input;
}

/**
 * @param {string} label
 * @param {(files: File[]) => void} onFiles
 */
export function filePicker(label, onFiles) {
  const input = fileInput(onFiles);
  return [h("button", { type: "button", onclick: () => input.click() }, icon("upload"), label), input];
}

/**
 * @param {HTMLElement} element
 * @param {(files: File[]) => void} onFiles
 */
export function acceptDrops(element, onFiles) {
  element.addEventListener("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    element.classList.add("dropping");
  });
  element.addEventListener("dragleave", () => element.classList.remove("dropping"));
  element.addEventListener("drop", (event) => {
    element.classList.remove("dropping");
    if (!event.dataTransfer?.files.length) return;
    event.preventDefault();
    onFiles([...event.dataTransfer.files]);
  });
  return element;
}
