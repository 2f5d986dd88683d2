// #/activity, then /user or /ai.

import { events } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { load, pageHeader, tabs } from "../lib/ui.js";
import { historyList } from "../workspace/history.js";
import { whyButton } from "../workspace/why.js";

const SOURCES = [
  [undefined, t("Everything")],
  ["user", t("By people")],
  ["ai", t("By agents")],
];

export function page({ path: [source], signal }) {
  const list = h(".panel");
  events.addEventListener("changed", load(list, () => historyList({ source_type: source }, whyButton)), { signal });
  const links = SOURCES.map(([value, title]) => [`#/activity${value ? `/${value}` : ""}`, title, value === source]);
  return [pageHeader(t("Activity")), tabs(links), list];
}
