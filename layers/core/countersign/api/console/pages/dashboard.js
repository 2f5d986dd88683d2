// #/dashboard: every chart that the person may see, each worked out with their own rights.

import { chartEditor } from "../charts/editor.js";
import { isChart, savedChart } from "../charts/saved.js";
import { events, tool } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { actionButton, empty, load, paged, pageHeader } from "../lib/ui.js";

/** @typedef {import("../charts/saved.js").SavedChart} SavedChart */

const AT_ONCE = 12; // each chart reads all the records that it covers

/** @param {{app: {objects: import("../charts/saved.js").WorkspaceObject[]}, signal: AbortSignal}} context */
export function page({ app, signal }) {
  const content = h(".stack");
  let shown = 0; // a redraw keeps what Show more has added
  const draw = (/** @type {SavedChart} */ view) => {
    const object = app.objects.find(({ name }) => name === view.object);
    return object && savedChart(object, view);
  };
  const refresh = load(content, async () => {
    /** @type {SavedChart[]} */
    const charts = (await tool("list_views")).views.filter(isChart);
    if (!charts.length)
      return empty("chart", t("There are no charts yet"), t("Make one here, or ask for one in the chat."));
    charts.sort((one, other) => Number(other.type === "figure") - Number(one.type === "figure"));
    const some = async (from = 0) => {
      shown = Math.max(shown, from + AT_ONCE);
      const items = (await Promise.all(charts.slice(from, shown).map(draw))).filter(Boolean);
      return { items, next_cursor: shown < charts.length ? shown : null };
    };
    return h(".dashboard", null, await paged(some));
  });
  events.addEventListener("changed", refresh, { signal });
  const create = actionButton("button.primary", [icon("plus"), t("New chart")], () => chartEditor(app.objects));
  return [pageHeader(t("Dashboard"), app.objects.length > 0 && create), content];
}
