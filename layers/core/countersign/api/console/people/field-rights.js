// The part of a role's form that hides fields or makes them read-only.

import { tool } from "../lib/api.js";
import { h, userText } from "../lib/dom.js";
import { formatCount, t } from "../lib/i18n.js";
import { badge, labelled, load } from "../lib/ui.js";
import { FIELD_LEVELS } from "./words.js";

/** @typedef {Record<string, Record<string, string>>} FieldLevels By an object's slug, then by a field's name. */

/**
 * An object's fields are read when its section is first opened.
 * @param {{slug: string, name: string}[]} objects
 * @param {FieldLevels} saved
 * @returns {{element: HTMLElement, changes: () => FieldLevels}}
 */
export function fieldRights(objects, saved = {}) {
  /** @type {Map<string, Map<string, string>>} */
  const changed = new Map(objects.map(({ slug }) => [slug, new Map()]));

  /**
   * @param {string} slug
   * @param {string} name
   * @param {boolean} isTitle A record's title cannot be hidden.
   */
  function control(slug, name, isTitle) {
    const value = new Map(Object.entries(saved[slug] ?? {})).get(name) ?? "write";
    const levels = Object.keys(FIELD_LEVELS).filter((level) => !(isTitle && level === "none"));
    const options = levels.map((level) => h("option", { value: level }, FIELD_LEVELS[level]));
    const select = h("select", { value }, options);
    select.addEventListener("change", () => {
      if (select.value === value) changed.get(slug)?.delete(name);
      else changed.get(slug)?.set(name, select.value);
    });
    return labelled(userText(name), select);
  }

  /** @param {{slug: string, name: string}} object */
  function section({ slug, name }) {
    const limited = Object.keys(saved[slug] ?? {}).length;
    const host = h(".columns");
    const summary = h("summary", null, userText(name), " ", limited > 0 && badge(formatCount(limited), "warning"));
    const details = h("details", null, summary, host);
    const draw = async () => {
      /** @type {{fields: {name: string}[]}} */
      const { fields } = await tool("get_object_fields", { object: slug });
      return fields.map((field, index) => control(slug, field.name, index === 0));
    };
    details.addEventListener("toggle", () => load(host, draw), { once: true });
    return details;
  }

  const element = h("fieldset.form-part", null, h("legend", null, t("Rights to fields")), objects.map(section));
  const changes = () =>
    Object.fromEntries(
      [...changed].filter(([, levels]) => levels.size).map(([slug, levels]) => [slug, Object.fromEntries(levels)]),
    );
  return { element, changes };
}
