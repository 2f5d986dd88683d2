// Where a role departs from its own levels, in words.

import { h, userText } from "../lib/dom.js";
import { t, tNodes } from "../lib/i18n.js";
import { FIELD_LEVELS, LEVELS, VERBS } from "./words.js";

/** @typedef {import("./admin-changes.js").Role} Role */

/**
 * @param {Role} role
 * @param {string} slug
 * @returns {(string | Node)[][]}
 */
function departures(role, slug) {
  const own = Object.entries(role.object_levels[slug] ?? {});
  const differing = own.filter(([verb, level]) => level !== "default" && level !== role.levels[verb]);
  if (differing.some(([verb, level]) => verb === "read" && level === "none")) return [[t("No access")]];
  const fields = Object.entries(role.field_levels[slug] ?? {});
  return [
    ...differing.map(([verb, level]) => [VERBS[verb], LEVELS[level]]),
    ...fields.map(([field, level]) => [userText(field), FIELD_LEVELS[level]]),
  ].map(([right, level]) => tNodes("{right} ({level})", { right, level }));
}

/**
 * A role may name an object that the reader cannot open, which then goes by its slug.
 * @param {Role} role
 * @param {{slug: string, name: string}[]} objects
 */
export function exceptions(role, objects) {
  const slugs = new Set([...Object.keys(role.object_levels), ...Object.keys(role.field_levels)]);
  const lines = [...slugs].map((slug) => {
    const name = objects.find((object) => object.slug === slug)?.name ?? slug;
    const parts = departures(role, slug).map((words, index) => [index > 0 && t(", "), words]);
    return parts.length > 0 && h("div", null, h("strong", null, userText(name)), ": ", parts);
  });
  return lines.some(Boolean) && h(".exceptions", null, lines);
}
