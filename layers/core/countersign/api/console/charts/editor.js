// The form that makes or changes a chart. Its preview is worked out by the server, as the saved chart will be.

import { columnsOf, conditionList } from "../approvals/conditions.js";
import { tool } from "../lib/api.js";
import { toastWithUndo } from "../lib/changes.js";
import { choice, tickBox } from "../lib/controls.js";
import { fill, h } from "../lib/dom.js";
import { t, tc } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { actionButton, dialog, errorNote, labelled, load } from "../lib/ui.js";
import { isNumeric } from "../workspace/values.js";
import { plotted } from "./plot.js";
import { CHART_TYPES } from "./words.js";

/**
 * @typedef {import("../approvals/conditions.js").Column} Column
 * @typedef {import("../lib/controls.js").Choice} Choice
 * @typedef {import("./saved.js").SavedChart} SavedChart
 * @typedef {import("./saved.js").WorkspaceObject} WorkspaceObject
 */

const TYPING_PAUSE_MS = 250;
const OPERATIONS = {
  count: tc("chart", "Count"),
  sum: tc("chart", "Sum"),
  avg: tc("chart", "Average"),
  min: tc("chart", "Lowest"),
  max: tc("chart", "Highest"),
};
const PERIODS = {
  day: tc("period", "Day"),
  week: tc("period", "Week"),
  month: tc("period", "Month"),
  quarter: tc("period", "Quarter"),
  year: tc("period", "Year"),
};

/** @type {(column: Column) => boolean} */
const isDate = ({ type }) => type === "date" || type === "datetime";
/** @type {(column: Column) => boolean} */
const isSelect = ({ type }) => type === "select";
/** @type {(column: Column) => Choice} */
const named = ({ name, title }) => [name, title ?? name];

/**
 * A saved chart may use a system field across a relation, which the form does not offer but must keep.
 * @param {Column[]} columns
 * @param {SavedChart | undefined} view
 * @returns {Column[]}
 */
function unlisted(columns, view) {
  const used = [view?.chart?.field ?? [], view?.chart?.group_by ?? []].flat();
  const missing = used.filter((name) => !columns.some((column) => column.name === name));
  return missing.map((name) => ({ name, type: name.endsWith(" at") ? "datetime" : "member" }));
}

/**
 * The controls that say what is drawn. Each offers only what suits the choices before it.
 * @param {Column[]} columns
 * @param {SavedChart | undefined} view
 */
function shapeControls(columns, view) {
  const [first = (columns.find(isSelect) ?? columns[0]).name, second = ""] = view?.chart?.group_by ?? [];
  const { op = "count", field, bucket } = view?.chart ?? {};
  const chosen = { type: view?.type ?? "bar", op, field: field ?? "", first, second, bucket: bucket ?? "month" };
  const element = h(".chart-controls");

  /** @type {(key: keyof typeof chosen, label: string, choices: Choice[]) => HTMLElement} */
  function control(key, label, choices) {
    if (!choices.some(([value]) => value === chosen[key])) chosen[key] = choices[0]?.[0] ?? "";
    const select = choice(choices, chosen[key], (value) => {
      if (key === "op" && value === "count") chosen.field = "";
      chosen[key] = value;
      draw();
      element.querySelector(`[name=${key}]`).focus();
    });
    return labelled(label, Object.assign(select, { name: key }));
  }

  const groupings = () => {
    const most = { figure: 0, funnel: 1 }[chosen.type] ?? 2;
    return [chosen.first, chosen.second].slice(0, most).filter(Boolean);
  };
  const byDate = () => columns.some((column) => isDate(column) && groupings().includes(column.name));

  function draw() {
    const { type } = chosen;
    if (type === "line" && columns.some((column) => isDate(column) && column.name === chosen.second)) {
      Object.assign(chosen, { first: chosen.second, second: chosen.first });
    }
    /** @type {Choice[]} */
    const measured =
      chosen.op === "count" ? [["", t("Records")], ...columns.map(named)] : columns.filter(isNumeric).map(named);
    const suits = { line: isDate, funnel: isSelect }[type] ?? Boolean;
    const others = () => columns.filter(({ name }) => name !== chosen.first).map(named);
    fill(
      element,
      control("type", t("Type"), Object.entries(CHART_TYPES)),
      control("op", t("Figure"), Object.entries(OPERATIONS)),
      control("field", tc("chart", "Of"), measured),
      type !== "figure" && control("first", t("Group by"), columns.filter(suits).map(named)),
      (type === "bar" || type === "line") && control("second", t("Then by"), [["", "—"], ...others()]),
      byDate() && control("bucket", t("Period"), Object.entries(PERIODS)),
    );
  }

  draw();
  const read = () => ({
    type: chosen.type,
    op: chosen.op,
    field: chosen.field || null,
    group_by: groupings(),
    bucket: byDate() ? chosen.bucket : null,
  });
  return { element, read };
}

/**
 * All that defines a chart of one object, above its preview.
 * @param {WorkspaceObject} object
 * @param {SavedChart | undefined} view
 */
async function definition(object, view) {
  const columns = await columnsOf(object.slug);
  const shape = shapeControls([...columns, ...unlisted(columns, view)], view);
  const preview = h(".panel.chart-panel", { role: "region", "aria-label": t("Preview") });
  let [pause, latest] = [0, 0];
  const redrawSoon = () => {
    clearTimeout(pause);
    pause = setTimeout(redraw, TYPING_PAUSE_MS);
  };
  /** @type {Choice[]} */
  const matches = [
    ["all", t("All of them")],
    ["any", t("Any one of them")],
  ];
  const match = choice(matches, view?.match ?? "all", redrawSoon, t("Conditions to meet"));
  const conditions = conditionList(columns, view?.filters ?? [], (count) => {
    match.hidden = count < 2;
    redrawSoon();
  });
  const read = () => ({ object: object.slug, ...shape.read(), filters: conditions.read(), match: match.value });

  async function redraw() {
    if (conditions.element.querySelector(":invalid")) return; // a condition is still being written
    const attempt = ++latest;
    const drawn = await tool("draw_chart", read()).then(plotted, errorNote);
    if (attempt === latest) fill(preview, drawn);
  }

  const add = () => conditions.add().querySelector("select")?.focus();
  const element = h(
    ".stack",
    { onchange: redrawSoon, oninput: redrawSoon },
    shape.element,
    conditions.element,
    h(".actions", null, actionButton("button.small", [icon("plus"), t("Add a condition")], add), match),
    preview,
  );
  return { element, read };
}

/**
 * @param {WorkspaceObject[]} objects Those that it may be a chart of.
 * @param {SavedChart} [view] The chart to change.
 * @param {(name: string) => void} [onSaved]
 */
export function chartEditor(objects, view, onSaved) {
  let [object] = objects;
  let personal = false;
  /** @type {ReturnType<typeof definition>} */
  let defined;
  const name = h("input", { required: true, dir: "auto", value: view?.name });
  const mayShare = () => object.levels.update === "all";
  const host = h(".stack");
  const reload = load(host, async () => {
    defined = definition(object, view);
    const onlyMine = tickBox(t("Only I see it"), personal, (checked) => {
      personal = checked;
    });
    const audience = mayShare() ? onlyMine : h("small.muted", null, t("Only you will see it."));
    return [(await defined).element, !view && audience];
  });
  const pick = (/** @type {string} */ slug) => {
    object = objects.find((other) => other.slug === slug) ?? object;
    reload();
  };
  const slugs = objects.map((other) => /** @type {Choice} */ ([other.slug, other.name]));
  const submit = async () => {
    const chart = { ...(await defined).read(), name: name.value.trim() };
    const { held, change } = view
      ? await tool("update_view", { ...chart, view: view.name }, null, submit)
      : await tool("create_view", { ...chart, personal: personal || !mayShare() }, null, submit);
    if (held) return;
    toastWithUndo(t("Saved"), change);
    onSaved?.(chart.name);
  };
  const heading = [
    labelled(t("Name"), name),
    objects.length > 1 && labelled(t("Object"), choice(slugs, object.slug, pick)),
  ];
  const options = { submit, submitLabel: t("Save"), kind: "wide" };
  dialog(view ? t("Edit the chart") : t("New chart"), [h(".chart-controls", null, heading), host], options);
}
