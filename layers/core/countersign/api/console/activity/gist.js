// What a change did, in one line, so that two edits of one record do not read alike.

import { plain } from "../lib/changes.js";
import { h, userText } from "../lib/dom.js";
import { t, tNodes } from "../lib/i18n.js";

/** @typedef {{field: string, before: unknown, after: unknown, currency?: string}} Difference */

const SHOWN = 3;

/** @param {Difference} difference */
function part({ field, before, after, currency }) {
  const side = (/** @type {unknown} */ value) => h("span", null, plain(value, currency));
  const name = userText(field);
  if (after == null) return tNodes("{name}: was {before}", { name, before: side(before) });
  if (before == null) return tNodes("{name}: {after}", { name, after: side(after) });
  return tNodes("{name}: from {before} to {after}", { name, before: side(before), after: side(after) });
}

/** @param {Difference[]} differences */
export function gist(differences) {
  const parts = differences.slice(0, SHOWN).map((difference, index) => [index > 0 && " · ", part(difference)]);
  return parts.length > 0 && h("span.gist", null, parts, differences.length > SHOWN && [" · ", t("And more.")]);
}
