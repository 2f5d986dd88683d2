// A saved chart, with the buttons for what its reader may do to it.

import { tool } from "../lib/api.js";
import { confirmThenCall } from "../lib/changes.js";
import { h, userText } from "../lib/dom.js";
import { t, tn } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { actionButton, badge, errorNote, iconButton } from "../lib/ui.js";
import { chartEditor } from "./editor.js";
import { mailingForm } from "./mailing.js";
import { plotted } from "./plot.js";
import { CHART_TYPES } from "./words.js";

/**
 * @typedef {{name: string, slug: string, levels: {update: string}}} WorkspaceObject
 * @typedef {object} SavedChart A view, as `list_views` gives it.
 * @property {string} object
 * @property {string} name
 * @property {string} type
 * @property {boolean} usable
 * @property {boolean} [personal]
 * @property {import("./words.js").Filter[]} filters
 * @property {string} match
 * @property {{op: string, field: string | null, group_by: string[], bucket: string | null}} [chart]
 * @property {{schedule: string, in_words: string, recipients: string[]}} [mailing]
 */

/** @type {(view: {type: string} | undefined) => boolean} */
export const isChart = (view) => view !== undefined && view.type in CHART_TYPES;

/** @type {(object: WorkspaceObject, name: string) => string} */
const addressOf = ({ slug }, name) => `#/objects/${slug}/views/${encodeURIComponent(name)}`;

/** @type {(object: WorkspaceObject) => (name: string) => void} */
const opening = (object) => (name) => {
  location.hash = addressOf(object, name);
};

/**
 * The button beside an object's tabs.
 * @param {WorkspaceObject} object
 */
export const newChartButton = (object) =>
  actionButton("button.quiet.small", [icon("plus"), t("Chart")], () =>
    chartEditor([object], undefined, opening(object)),
  );

/**
 * @param {WorkspaceObject} object
 * @param {SavedChart} view
 */
function buttons(object, view) {
  const isOpen = location.hash.startsWith("#/objects/"); // then the address must follow its name
  const onDone = () => {
    if (isOpen) location.hash = `#/objects/${object.slug}`;
  };
  const options = { submitLabel: t("Delete"), tone: "danger", onDone };
  const edit = () => chartEditor([object], view, isOpen ? opening(object) : undefined);
  const remove = () => confirmThenCall("delete_view", { object: object.slug, view: view.name }, options);
  return [
    view.usable && iconButton("edit", t("Edit the chart"), edit),
    iconButton("mail", t("Email this chart"), () => mailingForm(view)),
    iconButton("trash", t("Delete the chart"), remove),
  ];
}

/** @param {NonNullable<SavedChart["mailing"]>} mailing */
function emailed({ in_words: schedule, recipients: { length } }) {
  const words = tn("Emailed to {count} person: {schedule}", "Emailed to {count} people: {schedule}", length, {
    schedule,
  });
  return h("small.muted", null, words);
}

/**
 * @param {WorkspaceObject} object
 * @param {SavedChart} view
 */
export async function savedChart(object, view) {
  const drawn = await tool("draw_chart", { object: object.slug, view: view.name }).then(plotted, errorNote);
  const title = h("h2", null, h("a", { href: addressOf(object, view.name) }, userText(view.name)));
  const mayChange = view.personal || object.levels.update === "all";
  return h(
    `section.panel.chart-panel.of-${view.type}`,
    { "aria-label": view.name },
    h("header", null, title, view.personal && badge(t("Personal")), mayChange && buttons(object, view)),
    drawn,
    view.mailing && emailed(view.mailing),
  );
}
