// #/activity, then /user, /ai or /admin, then ?search=, object=, record=, by= and agent=.

import { feed, PAGE } from "../activity/feed.js";
import { chosenOf, filterBar, filtersIn } from "../activity/filters.js";
import { events, get, tool } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { empty, pageHeader, tabs } from "../lib/ui.js";
import { adminEntry } from "../people/admin-changes.js";
import { changeEntry } from "../workspace/history.js";
import { whyButton } from "../workspace/why.js";

/**
 * @typedef {import("../activity/feed.js").Source} Source
 * @typedef {import("../activity/filters.js").Filters} Filters
 * @typedef {{me: {permissions: string[]}, objects: {slug: string, name: string}[]}} App
 */

const TABS = [
  ["", t("Everything")],
  ["user", t("By people")],
  ["ai", t("By agents")],
  ["admin", t("Rules, people and exports")],
];

/** @type {(tab: string, filters: Filters) => string} */
function addressOf(tab, filters) {
  const query = new URLSearchParams(chosenOf(filters)).toString();
  const path = tab ? `#/activity/${tab}` : "#/activity";
  return query ? `${path}?${query}` : path;
}

/** @type {(tab: string, filters: Filters, onAgent: (name: string) => void) => Source} */
function changes(tab, filters, onAgent) {
  const query = { ...chosenOf(filters), source_type: tab || null, limit: PAGE };
  return {
    fetch: (cursor) => get("/changes", { ...query, cursor }),
    row(change) {
      for (const name of [change.agent, change.client].filter(Boolean)) onAgent(name);
      return changeEntry(change, whyButton);
    },
  };
}

/** @type {(app: App, filters: Filters) => Source} */
function adminChanges(app, filters) {
  const query = { ...chosenOf(filters), limit: PAGE };
  return {
    fetch: (cursor) => get("/admin-changes", { ...query, cursor }),
    row: (change) => adminEntry(change, app.objects),
  };
}

/** @param {{app: App, path: string[], query: URLSearchParams, signal: AbortSignal}} context */
export async function page({ app, path, query, signal }) {
  const manages = ["workspace.manage", "member.manage"].some((permission) => app.me.permissions.includes(permission));
  const offered = TABS.filter(([name]) => name !== "admin" || manages);
  const [tab] = offered.find(([name]) => name === path[0]) ?? offered[0];
  const filters = filtersIn(query);
  const [tabBar, results] = [h("div"), h("div")];
  const { members } = await tool("list_members");
  const bar = filterBar(filters, { objects: app.objects, members, signal }, (isTyped) => {
    history[isTyped ? "replaceState" : "pushState"](null, "", addressOf(tab, filters));
    show();
  });
  let superseded = new AbortController();

  function show() {
    superseded.abort();
    superseded = new AbortController();
    const own = AbortSignal.any([signal, superseded.signal]);
    const withAdmin = manages && tab !== "ai" && !filters.record && !filters.agent; // Those concern no record or agent.
    const sources = [
      ...(tab === "admin" ? [] : [changes(tab, filters, bar.offerAgent)]),
      ...(withAdmin ? [adminChanges(app, filters)] : []),
    ];
    const isNarrowed = Object.values(filters).some(Boolean);
    const nothing = () =>
      isNarrowed ? empty("search", t("No changes match")) : empty("activity", t("No changes yet"));
    const list = feed(sources, { nothing, signal: own });
    events.addEventListener("changed", list.refresh, { signal: own });
    fill(tabBar, tabs(offered.map(([name, title]) => [addressOf(name, filters), title, name === tab])));
    fill(results, list.element);
  }

  show();
  return [pageHeader(t("Activity")), tabBar, bar.element, results];
}
