// #/activity, then /user, /ai or /admin.

import { events } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { load, pageHeader, tabs } from "../lib/ui.js";
import { adminChanges } from "../people/admin-changes.js";
import { historyList } from "../workspace/history.js";
import { whyButton } from "../workspace/why.js";

const SOURCES = [
  [undefined, t("Everything")],
  ["user", t("By people")],
  ["ai", t("By agents")],
];

export function page({ app, path: [source], signal }) {
  const manages = ["workspace.manage", "member.manage"].some((permission) => app.me.permissions.includes(permission));
  const list = h(".panel");
  events.addEventListener("changed", load(list, () => (source === "admin" ? adminChanges(app.objects) : historyList({ source_type: source }, whyButton))), { signal });
  const links = [...SOURCES, ...(manages ? [["admin", t("Rules and people")]] : [])].map(([value, title]) => [`#/activity${value ? `/${value}` : ""}`, title, value === source]);
  return [pageHeader(t("Activity")), tabs(links), list];
}
