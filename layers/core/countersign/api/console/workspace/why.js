// Why a change was made: the request, who allowed it, the evidence, and what came of it.

import { signatureLine } from "../approvals/signatures.js";
import { get, post } from "../lib/api.js";
import { differences } from "../lib/changes.js";
import { deliveryStatus, effectContent } from "../lib/deliveries.js";
import { fill, h, userText } from "../lib/dom.js";
import { goalOf } from "../lib/goals.js";
import { formatMoment, t } from "../lib/i18n.js";
import { actionButton, badge, dialog } from "../lib/ui.js";
import { PERMISSIONS } from "../people/words.js";

const HOW = {
  direct: t("Directly, with no agent"),
  chat: t("In chat"),
  background: t("As a background task"),
  automation: t("Through an automation"),
  proposal: t("Proposed by an outside client"),
};
const DUTIES = {
  ...PERMISSIONS,
  "workspace.change": t("Change the workspace"),
  "record.create": t("Create records"),
  "record.update": t("Update records"),
  "record.delete": t("Delete records"),
};
const ENVELOPE = {
  pending: [t("Awaiting its check")],
  verified: [t("Verified"), "accent"],
  redacted: [t("Verified, with a person erased"), "accent"],
  hash_mismatch: [t("Tampered with"), "danger"],
  unreachable: [t("Lost"), "danger"],
  deleted: [t("Deleted after its retention")],
};
const FACT = {
  feature: t("Feature"),
  forecast: t("Forecast"),
  metric: t("Metric"),
  capacity_policy: t("Capacity policy"),
  document_chunk: t("Document"),
};
const SEVERITY = {
  low: [t("Low")],
  medium: [t("Medium"), "warning"],
  high: [t("High"), "danger"],
  critical: [t("Critical"), "danger"],
};
const INCIDENT = {
  open: t("Open"),
  investigating: t("Under investigation"),
  resolved: t("Resolved"),
  closed: t("Closed"),
};

const line = (...parts) => h("div", null, parts);
const aside = (...parts) => h("small.muted", null, parts);
const whoAndWhen = ({ by, at }) => line(userText(by), " · ", h("time", { datetime: at }, formatMoment(at)));

function request({ request: asked, agent, client }) {
  const words = asked.text
    ? h("blockquote.note", null, h("span", null, goalOf(asked.text)))
    : agent && asked.text === null && aside(t("Your role may not see their words."));
  return [whoAndWhen(asked), aside(HOW[asked.kind], (asked.automation ?? client) && [": ", userText(asked.automation ?? client)]), words];
}

function evidence(found) {
  const status = h("span", { role: "status" }, badge(...ENVELOPE[found.status]));
  const verify = async () => fill(status, badge(...ENVELOPE[(await post(`/evidence/${found.id}/verify`)).status]));
  const stored = found.archived_at && found.status !== "deleted";
  const versions = [
    [t("Model"), found.model],
    [t("Skill"), `${found.skill} ${found.skill_version}`],
    [t("Prompt"), found.prompt_version],
    [t("Toolset"), found.toolset_version],
    [t("Content hash"), found.content_hash.slice(0, 12)],
  ];
  return [
    h(".actions", null, status, stored && actionButton("button.small", t("Verify now"), verify)),
    h(".versions", null, versions.map(([name, value]) => [aside(name), value ? h("code", { dir: "ltr", translate: "no" }, value) : "—"])),
  ];
}

const fact = ({ kind, name, subject, value }) =>
  line(badge(FACT[kind]), " ", userText([name, subject, value].filter(Boolean).join(" · ")));

const incident = ({ severity, status, description }) =>
  line(badge(...SEVERITY[severity]), " ", badge(INCIDENT[status]), " ", userText(description));

function explanation(why) {
  const { approval, grant } = why;
  const edited = approval?.edited && aside(t("They edited it before approving."));
  const more = why.more_differences && aside(t("And more."));
  const sections = [
    [t("Request"), request(why)],
    [t("Approved by"), approval && [whoAndWhen(approval), edited]],
    [t("Held by"), why.held_by.length && why.held_by.map((rule) => line(userText(rule)))],
    [t("Signatures"), why.signatures.length && why.signatures.map(signatureLine)],
    [t("Acted alone"), grant && line(t("Under its standing grant: {duty}", { duty: DUTIES[grant.duty] ?? DUTIES["workspace.change"] }))],
    [t("Change"), why.differences.length && [differences(why.differences), more]],
    [t("Sends outside"), why.delivery && [deliveryStatus(why.delivery), why.effect && effectContent(why.effect)]],
    [t("Evidence"), why.evidence && evidence(why.evidence)],
    [t("Cited"), why.facts.length && why.facts.map(fact)],
    [t("Undoes a change by"), why.undoes && whoAndWhen(why.undoes)],
    [t("Undone by"), why.undo && whoAndWhen(why.undo)],
    [t("Redone by"), why.redo && whoAndWhen(why.redo)],
    [t("Incidents"), why.incidents.length && why.incidents.map(incident)],
  ];
  return h("dl.why", null, sections.map(([title, body]) => (body ? [h("dt", null, title), h("dd", null, body)] : null)));
}

export function whyButton({ change }) {
  const open = async () => {
    const why = await get(`/changes/${change}/why`, { in_words: true });
    dialog(userText(why.label), explanation(why), { kind: "wide" });
  };
  return change && actionButton("button.quiet.small", t("Why?"), open);
}
