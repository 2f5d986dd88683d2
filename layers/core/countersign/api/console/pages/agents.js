// #/agents, then /automations or /kill-switch.

import { automations } from "../agents/automations.js";
import { killSwitch, stopNotice } from "../agents/kill-switch.js";
import { taskForm, tasks } from "../agents/tasks.js";
import { usage } from "../agents/usage.js";
import { events, get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { actionButton, load, pageHeader, tabs } from "../lib/ui.js";

const SECTIONS = [
  { path: "", title: t("Tasks"), draw: (context) => Promise.all([usage(), tasks(context)]) },
  { path: "automations", title: t("Automations"), draw: automations, needs: "automation.manage" },
  { path: "kill-switch", title: t("Kill switch"), draw: killSwitch, needs: "agent.manage" },
];

export function page({ app, path, signal }) {
  const may = (permission) => app.me.permissions.includes(permission);
  const sections = SECTIONS.filter(({ needs }) => !needs || may(needs));
  const section = sections.find((one) => one.path === path[0]) ?? sections[0];
  const content = h(".stack");
  const refresh = load(content, async () => {
    const switches = may("agent.manage") ? await get("/kill-switch") : { stops: [] };
    return [stopNotice(switches.stops), await section.draw({ app, switches, signal, refresh: () => refresh() })].flat(Infinity).filter(Boolean);
  });
  for (const name of ["changed", "tasks"]) events.addEventListener(name, refresh, { signal });

  return [
    pageHeader(t("Agents"), app.mayWriteRecords() && actionButton("button.primary", [icon("plus"), t("New task")], () => taskForm(app))),
    sections.length > 1 && tabs(sections.map((one) => [`#/agents${one.path && `/${one.path}`}`, one.title, one === section])),
    content,
  ];
}
