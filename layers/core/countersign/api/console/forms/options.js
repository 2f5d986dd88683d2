// The controls that add, rename, order and remove a select's options.

import { fill, h, userText } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { actionButton, labelled } from "../lib/ui.js";
import { findNamed, isSame, nameInput, rowList } from "./parts.js";

/**
 * @typedef {import("./parts.js").Arguments} Arguments
 * @typedef {{was?: string, name: string}} Option One that is new has no `was`.
 */

/**
 * The options as they would be after the edits, and each that would be gone with its replacement.
 * @param {string[]} names
 * @param {Arguments} edits
 */
function afterEdits(names, { add, rename, remove, replace_with: replacements, order }) {
  const old = names.map((name) => ({ name }));
  const exact = (/** @type {string} */ name) => findNamed(old, name)?.name ?? name;
  /** @type {(pairs: [string, string][]) => Map<string, string>} */
  const byOption = (pairs) => new Map(pairs.map(([name, value]) => [exact(name), value]));
  const renamed = byOption(Object.entries(rename ?? {}));
  const unreplaced = (remove ?? []).map((/** @type {string} */ name) => [name, ""]);
  const gone = byOption([...unreplaced, ...Object.entries(replacements ?? {})]);
  /** @type {Option[]} */
  const staying = [
    ...names.filter((was) => !gone.has(was)).map((was) => ({ was, name: renamed.get(was) ?? was })),
    ...(add ?? []).map((/** @type {string} */ name) => ({ name })),
  ];
  const find = (/** @type {string} */ name) =>
    findNamed(staying, name) ?? staying.find(({ was }) => was === exact(name));
  return {
    staying: /** @type {Option[]} */ ([...new Set([...(order ?? []).map(find).filter(Boolean), ...staying])]),
    gone: new Map([...gone].map(([name, replacement]) => [name, find(replacement)])),
  };
}

/**
 * Reads as the arguments of update_field_options, leaving out those that change nothing.
 * @param {string[]} names The field's options now.
 * @param {Arguments} [edits] Those that are already proposed.
 * @returns {import("./parts.js").Part}
 */
export function optionsPart(names, edits = {}) {
  const { staying, gone } = afterEdits(names, edits);
  const removed = h(".form-list");

  /**
   * The row keeps its option up to date, so that a replacement follows a rename.
   * @param {Option} option
   * @returns {import("./parts.js").Control}
   */
  function row(option = { name: "" }) {
    const input = nameInput(option.name, { "aria-label": t("Option") });
    input.addEventListener("input", () => {
      option.name = input.value;
      drawRemoved();
    });
    return [input, () => option];
  }

  /** @param {Option} option */
  function onRemove(option) {
    if (option.was) gone.set(option.was, undefined);
    for (const [name, replacement] of gone) if (replacement === option) gone.set(name, undefined);
    drawRemoved();
  }

  /** @param {[string, Option | undefined]} entry */
  function removedRow([name, replacement]) {
    const others = readRows().filter((option) => option.name.trim());
    const choices = others.map((option) => h("option", { selected: option === replacement }, option.name));
    const list = h(
      "select",
      {
        "aria-label": t("Replace {option} with", { option: name }),
        onchange: () => gone.set(name, others[list.selectedIndex - 1]),
      },
      h("option", { value: "" }, t("No replacement")),
      choices,
    );
    const restore = () => {
      gone.delete(name);
      addRow({ was: name, name }).querySelector("input")?.focus();
      drawRemoved();
    };
    const title = h("del", null, userText(name));
    return h(".removed-option", null, title, list, actionButton("button.small", t("Keep it"), restore));
  }

  function drawRemoved() {
    fill(removed, gone.size > 0 && [h("strong", null, t("Removed options")), [...gone].map(removedRow)]);
  }

  function read() {
    /** @type {Option[]} */
    const options = readRows();
    const added = options.filter(({ was }) => !was);
    const unmoved = [...names.flatMap((name) => options.filter(({ was }) => was === name)), ...added];
    const changes = {
      add: added.map(({ name }) => name),
      rename: Object.fromEntries(options.flatMap(({ was, name }) => (was && was !== name ? [[was, name]] : []))),
      remove: [...gone.keys()],
      replace_with: Object.fromEntries([...gone].flatMap(([name, other]) => (other ? [[name, other.name]] : []))),
      order: isSame(options, unmoved) ? [] : options.map(({ name }) => name),
    };
    return Object.fromEntries(Object.entries(changes).filter(([, value]) => Object.keys(value).length));
  }

  const options = { addLabel: t("Add an option"), ordered: true, least: 1, onRemove };
  const [rows, readRows, addRow] = rowList(t("Options"), staying, row, options);
  drawRemoved();
  return { content: [labelled(t("Options"), rows), removed], read };
}
