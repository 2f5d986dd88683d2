// Stop and resume the workspace's agents, all at once or one by one.

import { announce, get, post } from "../lib/api.js";
import { h, userText } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { actionButton, badge, dialog, listTable, when } from "../lib/ui.js";
import { agentName } from "./words.js";

const ALL = t("All agents");
const DIRECTIVES = {
  suspend: {
    verb: t("Suspend"),
    state: [t("Suspended"), "warning"],
    effect: t("Runs and cards wait, and go on once you resume."),
  },
  kill: {
    verb: t("Kill"),
    state: [t("Killed"), "danger"],
    effect: t("Runs are canceled and waiting cards are withdrawn. Resuming does not bring them back."),
    tone: "danger",
  },
  resume: {
    verb: t("Resume"),
    state: [t("Resumed"), "accent"],
    effect: t("Suspended runs go on, and new ones may start."),
  },
};

function scopeOf({ scope_type: type, scope_name: name }) {
  if (["tenant", "global"].includes(type)) return ALL;
  return type === "agent_identity" ? agentName(name.split("/").at(-1)) : name;
}

const issuer = (event) => (event.by_operator ? t("The operator") : userText(event.issued_by));

export function stopNotice(stops) {
  const scopes = [...new Set(stops.map(scopeOf))].join(t(", "));
  const text = t("Stopped: {scopes}. People can still edit directly.", { scopes });
  return stops.length > 0 && h(".note.danger", { role: "status" }, icon("stop"), text);
}

export async function killSwitch({ switches: { stops, events }, refresh }) {
  const agents = (await get("/agents")).items;
  const row = (type, id) => {
    const name = type === "tenant" ? ALL : agentName(agents.find((agent) => agent.id === id).code);
    const own = stops.find((stop) => stop.scope_type === type && [stop.scope_ref, undefined].includes(id));
    const stop = own ?? stops.find((wider) => ["tenant", "global"].includes(wider.scope_type));
    const button = (directive) => {
      const { verb, effect, tone } = DIRECTIVES[directive];
      const submit = async () => {
        await post("/kill-switch", { scope_type: type, scope_ref: id, directive });
        announce("cards");
        await refresh();
      };
      return actionButton("button.small", verb, () => dialog(t("{action}: {name}", { action: verb, name }), h("p", null, effect), { submit, submitLabel: verb, tone }));
    };
    const offered = { suspend: ["resume", "kill"], kill: ["resume"] }[own?.directive] ?? ["suspend", "kill"];
    return h(
      "li.entry.switch",
      { "aria-label": name },
      h("strong", null, name),
      stop ? badge(...DIRECTIVES[stop.directive].state) : badge(t("Running"), "accent"),
      own && h("small.muted", null, issuer(own), " · ", when(own.issued_at)),
      h(".actions", null, own?.by_operator ? h("small.muted", null, t("Only the operator can lift this.")) : offered.map(button)),
    );
  };
  const logged = (event) => [badge(...DIRECTIVES[event.directive].state), scopeOf(event), issuer(event), when(event.issued_at)];
  return [
    h("p.muted", null, t("A stopped agent can change nothing, even in a run that has begun.")),
    h("ul.panel.history", null, row("tenant"), agents.map(({ id }) => row("agent_identity", id))),
    events.length > 0 && [
      h("h2", null, t("History")),
      listTable([t("Directive"), t("Scope"), t("By"), t("When")], events.map(logged)),
    ],
  ];
}
