// The search box and filters above Activity.

import { AGENTS } from "../agents/words.js";
import { tool } from "../lib/api.js";
import { choice } from "../lib/controls.js";
import { fill, h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { actionButton } from "../lib/ui.js";

/**
 * @typedef {import("../lib/controls.js").Choice} Choice
 * @typedef {Record<"search" | "object" | "record" | "by" | "agent", string>} Filters "" leaves one out.
 * @typedef {{name: string, email: string | null}} Member
 */

/** @type {(keyof Filters)[]} */
const NAMES = ["search", "object", "record", "by", "agent"];
const TYPING_PAUSE_MS = 300;

/** @param {URLSearchParams} query */
export const filtersIn = (query) =>
  /** @type {Filters} */ (Object.fromEntries(NAMES.map((name) => [name, query.get(name) ?? ""])));

/** @param {Filters} filters */
export const chosenOf = (filters) => Object.fromEntries(Object.entries(filters).filter(([, value]) => value));

/**
 * Two people with one name go by their emails.
 * @param {Member[]} members
 * @returns {Choice[]}
 */
function peopleChoices(members) {
  const sharing = Map.groupBy(members, ({ name }) => name.toLowerCase());
  return members.map(({ name, email }) =>
    email && sharing.get(name.toLowerCase())?.length !== 1 ? [email, `${name} (${email})`] : [name, name],
  );
}

/**
 * @param {Filters} filters It is changed in place.
 * @param {{objects: {slug: string, name: string}[], members: Member[], signal: AbortSignal}} known
 * @param {(isTyped: boolean) => void} onChange
 */
export function filterBar(filters, { objects, members, signal }, onChange) {
  /** @type {(changes: Partial<Filters>, isTyped?: boolean) => void} */
  function set(changes, isTyped = false) {
    if (signal.aborted || NAMES.every((name) => (changes[name] ?? filters[name]) === filters[name])) return;
    Object.assign(filters, changes);
    show();
    onChange(isTyped);
  }

  /** @type {(action: () => void) => () => void} */
  const afterPause = (action) => {
    let timer = 0;
    return () => {
      clearTimeout(timer);
      timer = setTimeout(action, TYPING_PAUSE_MS);
    };
  };

  /** @type {(name: "object" | "by" | "agent", label: string, any: string, choices: Choice[]) => HTMLSelectElement} */
  function list(name, label, any, choices) {
    const value = filters[name];
    /** @type {Choice[]} An address may name something that is not on offer. */
    const unlisted = value && !choices.some(([own]) => own === value) ? [[value, value]] : [];
    const pick = (/** @type {string} */ own) => set({ [name]: own, ...(name === "object" && { record: "" }) });
    return choice([["", any], ...choices, ...unlisted], value, pick, label);
  }

  /** @type {(label: string, attributes: object) => HTMLInputElement} */
  const box = (label, attributes) =>
    h("input", { type: "search", maxlength: 200, placeholder: label, "aria-label": label, ...attributes });

  const suggestions = h("datalist", { id: "activity-records" });
  async function suggest() {
    const query = record.value.trim();
    if (!query) return set({ record: "" });
    /** @type {{records: {record: string, title: string}[]}} */
    const found = await tool("search_records", { object: filters.object, query, limit: 10 }).catch(() => ({
      records: [],
    }));
    const options = found.records.map((one) => h("option", { value: `${one.record} ${one.title}` }));
    if (query === record.value.trim() && options.length) fill(suggestions, options);
  }

  const search = box(t("Search"), { oninput: afterPause(() => set({ search: search.value.trim() }, true)) });
  const record = box(t("Any record"), {
    "aria-label": t("Record"),
    list: suggestions.id,
    oninput: afterPause(suggest),
    onchange: () => set({ record: record.value.trim() }),
  });
  /** @type {Record<keyof Filters, HTMLInputElement | HTMLSelectElement>} */
  const controls = {
    search,
    object: list(
      "object",
      t("Object"),
      t("Any object"),
      objects.map(({ slug, name }) => [slug, name]),
    ),
    record,
    by: list("by", t("Person"), t("Anyone"), peopleChoices(members)),
    agent: list("agent", t("Agent"), t("Agent or not"), Object.entries(AGENTS)),
  };
  const clear = actionButton("button.quiet", t("Clear"), () => {
    search.value = "";
    set(filtersIn(new URLSearchParams()));
    search.focus();
  });

  /** The search box is left alone, since more may have been typed in it. */
  function show() {
    for (const name of NAMES.slice(1)) controls[name].value = filters[name];
    record.hidden = !filters.object;
    clear.hidden = !NAMES.some((name) => filters[name]);
  }

  /** @param {string} name Of an agent or an outside client, which is known only once one of its changes is read. */
  function offerAgent(name) {
    const offered = [...controls.agent.querySelectorAll("option")].some(({ value }) => value === name);
    if (!offered) controls.agent.append(h("option", { value: name }, name));
  }

  search.value = filters.search;
  show();
  return {
    element: h(".activity-filters", { role: "search" }, Object.values(controls), suggestions, clear),
    offerAgent,
  };
}
