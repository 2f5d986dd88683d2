// How a chart's groups and figures are written.

import { groupDigits, locale, rightToLeft, t, tc } from "../lib/i18n.js";
import { SYSTEM_NAMES } from "../workspace/values.js";

/**
 * @typedef {import("../approvals/conditions.js").Filter} Filter
 * @typedef {string | boolean | null} Label
 * @typedef {{name: string, bucket: string | null}} Grouping
 * @typedef {{group: Label, values: (string | null)[]}} Point
 * @typedef {object} Plot What `draw_chart` gives, and what a message's `charts` holds.
 * @property {string} type
 * @property {string} object
 * @property {string | null} view
 * @property {string} caption
 * @property {string} op
 * @property {Filter[]} filters
 * @property {string} match
 * @property {string | null} currency
 * @property {boolean} [percent]
 * @property {string | null} value
 * @property {Grouping[]} groupings
 * @property {Label[]} series
 * @property {Point[]} points
 * @property {boolean} capped
 */

export const CHART_TYPES = {
  bar: tc("chart", "Bars"),
  line: tc("chart", "Line"),
  funnel: tc("chart", "Funnel"),
  figure: tc("chart", "Single figure"),
};

/** @type {(name: string) => string} */
export const columnName = (name) => /** @type {Record<string, string>} */ (SYSTEM_NAMES)[name] ?? name;

/**
 * @param {Grouping} grouping
 * @param {Label} label
 */
export function groupName({ bucket }, label) {
  if (label === null) return t("(empty)");
  if (typeof label === "boolean") return label ? t("Yes") : t("No");
  if (!bucket) return label;
  const [year, month] = label.split("-");
  if (bucket === "year") return year;
  if (bucket === "quarter") return t("Q{quarter} {year}", { quarter: Math.ceil(Number(month) / 3), year });
  const day = bucket === "month" ? undefined : "numeric";
  return new Date(label).toLocaleDateString(locale, { year: "numeric", month: "short", day, timeZone: "UTC" });
}

/**
 * A figure with every one of its digits. It never becomes a Number, which would round a long one.
 * @param {Plot} plot
 * @param {string | null} value
 */
export function exact({ currency, percent }, value) {
  if (value === null) return "—";
  return `${groupDigits(value)}${percent ? "%" : ""}${currency ? ` ${currency}` : ""}`;
}

/**
 * A round number on a scale. The mark keeps a negative one in the page's direction, like its neighbours.
 * @param {Plot} plot
 * @param {number} value
 */
export function rounded({ percent }, value) {
  const digits = value.toLocaleString(locale, { notation: "compact", maximumSignificantDigits: 4 });
  return `${rightToLeft ? "\u200f" : ""}${digits}${percent ? "%" : ""}`;
}
