// One search across every object, from the sidebar or with Ctrl+K.

import { tool } from "../lib/api.js";
import { combobox } from "../lib/combobox.js";
import { h, userText } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { badge, dialog } from "../lib/ui.js";
import { recordAddress } from "./columns.js";

const MAX_OBJECTS = 8;

/**
 * @typedef {import("./columns.js").App} App
 * @typedef {{object: string, record: string, title: string, matched: Record<string, string>}} Hit
 * @typedef {{address: string, content: unknown}} Result
 */

/** @param {Hit} hit */
function described({ object, record, title, matched }) {
  const reasons = Object.entries(matched).filter(([, value]) => value !== title);
  const why = reasons.map(([name, value]) => [" · ", userText(name), ": ", userText(value)]);
  const detail = h("small.muted", null, h("bdi", { dir: "ltr" }, record), why);
  return [h(".hit", null, userText(title), detail), badge(userText(object))];
}

/** @type {(app: App, text: string) => Promise<Result[]>} */
async function find(app, text) {
  /** @type {Hit[]} */
  const hits = text ? (await tool("search_records", { query: text })).records : [];
  const objects = app.objects.filter(({ name }) => name.toLowerCase().includes(text.toLowerCase()));
  return [
    ...objects
      .slice(0, MAX_OBJECTS)
      .map(({ name, slug }) => ({ address: `#/objects/${slug}`, content: [userText(name), icon("table")] })),
    ...hits.flatMap((hit) => {
      const object = app.objects.find(({ name }) => name === hit.object);
      return object ? [{ address: recordAddress(object, hit.record), content: described(hit) }] : [];
    }),
  ];
}

/** @param {App} app */
function openSearch(app) {
  const { input, panel, open } = combobox({
    find: (text) => find(app, text),
    show: (/** @type {Result} */ { content }) => content,
    onPick: ({ address }) => {
      element.close();
      location.hash = address;
    },
  });
  const title = t("Search all records");
  Object.assign(input, { ariaLabel: title, placeholder: t("A name, a value or a #number") });
  const options = { kind: "search", submitLabel: "" };
  const element = dialog(title, [input, panel], options);
  open();
}

/**
 * The sidebar's button. Making it also turns the shortcut on.
 * @param {App} app
 */
export function searchButton(app) {
  addEventListener("keydown", (event) => {
    const isK = /^[a-z]$/i.test(event.key) ? event.key.toLowerCase() === "k" : event.code === "KeyK"; // as in Arabic
    if (!isK || !(event.ctrlKey || event.metaKey) || event.shiftKey || event.altKey) return;
    event.preventDefault();
    if (!document.querySelector("dialog[open]")) openSearch(app);
  });
  const keys = /Mac|iPad|iPhone/.test(navigator.platform) ? "⌘K" : "Ctrl K";
  const attributes = { onclick: () => openSearch(app), "aria-keyshortcuts": "Control+K Meta+K", "data-keys": keys };
  return h("button.search-all", attributes, icon("search"), t("Search"));
}
