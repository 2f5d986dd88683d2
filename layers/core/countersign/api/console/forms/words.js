// What the choices of the tools' arguments are called on screen.

import { AUTONOMY } from "../agents/words.js";
import { spelledOut } from "../chat/words.js";
import { t, tc } from "../lib/i18n.js";
import { TYPE_NAMES } from "../workspace/values.js";

/** @type {Record<string, string>} */
export const COMPUTED_NAMES = { formula: t("Formula"), rollup: t("Rollup") };

const VIEW_TYPES = {
  table: tc("kind of view", "Table"),
  kanban: tc("kind of view", "Kanban"),
  bar: tc("kind of view", "Bar chart"),
  line: tc("kind of view", "Line chart"),
  funnel: tc("kind of view", "Funnel"),
  figure: tc("kind of view", "Single figure"),
};

/** @type {Record<string, Record<string, string>>} By argument, then by value. */
export const CHOICES = {
  type: { ...TYPE_NAMES, ...COMPUTED_NAMES, ...VIEW_TYPES },
  types: TYPE_NAMES,
  autonomy_mode: AUTONOMY,
  cardinality: {
    many_to_one: t("Many to one"),
    one_to_many: t("One to many"),
    one_to_one: t("One to one"),
    many_to_many: t("Many to many"),
  },
  op: {
    count: tc("rollup", "Count"),
    sum: tc("rollup", "Sum"),
    avg: tc("rollup", "Average"),
    min: tc("rollup", "Least"),
    max: tc("rollup", "Greatest"),
  },
  bucket: { day: t("Day"), week: t("Week"), month: t("Month"), quarter: t("Quarter"), year: t("Year") },
  match: { all: t("All of them"), any: t("Any one of them") },
  direction: { asc: t("Ascending"), desc: t("Descending") },
  event: {
    matched: t("A record is created or comes to match"),
    created: t("A record is created"),
    updated: t("A record is changed and comes to match"),
    deleted: t("A record is deleted"),
  },
  on_failure: { refuse: t("Stop, and change nothing"), clear: t("Clear them") },
  on_error: { refuse: t("Stop, and change nothing"), skip: t("Skip them") },
  date_order: { dmy: t("Day first"), mdy: t("Month first"), ymd: t("Year first") },
  decimal_mark: { ".": t("Point, as in 1,234.5"), ",": t("Comma, as in 1.234,5") },
};

/**
 * @param {string} argument
 * @param {unknown} value
 * @returns {string}
 */
export const choiceName = (argument, value) =>
  CHOICES[argument]?.[String(value)] ?? (/^[a-z_]+$/.test(String(value)) ? spelledOut(value) : String(value));
