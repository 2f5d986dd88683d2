// A chart with all that is needed to read it: its caption, conditions, legend, and a table of its exact figures.

import { conditionsInWords } from "../approvals/conditions.js";
import { fill, h, userText } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { drawing } from "./drawing.js";
import { columnName, exact, groupName } from "./words.js";

/** @typedef {import("./words.js").Plot} Plot */

/** @type {(plot: Plot, value: string | null) => HTMLElement} */
const figure = (plot, value) => h("bdi", { dir: "ltr" }, exact(plot, value));

/** @param {Plot} plot */
function picture(plot) {
  const element = h(".plot-picture");
  let drawnAt = 0;
  const redraw = () => {
    if (!element.clientWidth || element.clientWidth === drawnAt) return;
    drawnAt = element.clientWidth;
    fill(element, drawing(plot, drawnAt));
  };
  // In the next frame, because drawing changes the height of what is observed.
  new ResizeObserver(() => requestAnimationFrame(redraw)).observe(element);
  fill(element, drawing(plot, 300)); // so that it has its height from the start
  return element;
}

/** @param {Plot} plot */
function legend({ series, groupings }) {
  const entry = (/** @type {import("./words.js").Label} */ label, /** @type {number} */ index) =>
    h("li", null, h(`span.swatch.series-${index}`), userText(groupName(groupings[1], label)));
  return series.length > 0 && h("ul.legend", { "aria-label": columnName(groupings[1].name) }, series.map(entry));
}

/** @param {Plot} plot */
function figures(plot) {
  const [along, across] = plot.groupings;
  const series = across ? plot.series.map((label) => groupName(across, label)) : [t("Value")];
  const headings = [columnName(along.name), ...series].map((text) => h("th", { scope: "col" }, userText(text)));
  const rows = plot.points.map(({ group, values }) => {
    const cells = values.map((value) => h("td", null, figure(plot, value)));
    return h("tr", null, h("th", { scope: "row" }, userText(groupName(along, group))), cells);
  });
  const head = h("thead", null, h("tr", null, headings));
  const table = h("table", { "aria-label": plot.caption }, head, h("tbody", null, rows));
  return h("details", null, h("summary", null, t("Show the figures")), h(".scrolls", { tabindex: 0 }, table));
}

/** @param {Plot} plot */
export function plotted(plot) {
  const groups = plot.points.length
    ? [picture(plot), legend(plot), figures(plot)]
    : h("p.muted", null, t("No records match."));
  return h(
    `figure.plot.${plot.type === "figure" ? "alone" : "grouped"}`,
    null,
    h(
      "figcaption",
      null,
      h("span.muted", null, userText(plot.object), " · ", userText(plot.caption)),
      h("strong", null, figure(plot, plot.value)),
    ),
    plot.filters.length > 0 && h(".plot-conditions", null, conditionsInWords(plot)),
    plot.capped && h(".note.warning", null, t("There are too many groups to show them all.")),
    plot.type !== "figure" && groups,
  );
}
