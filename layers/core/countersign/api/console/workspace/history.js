import { gist } from "../activity/gist.js";
import { tool } from "../lib/api.js";
import { differences, undoButton } from "../lib/changes.js";
import { statusBadge } from "../lib/deliveries.js";
import { h, userText } from "../lib/dom.js";
import { t, tNodes } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { badge, empty, paged, when } from "../lib/ui.js";

export function changeEntry(change, extraActions) {
  const byAgent = change.source_type === "ai";
  const person = userText(change.by);
  const who = change.client ? tNodes("{client}, for {person}", { client: userText(change.client), person }) : byAgent ? tNodes("Agent, for {person}", { person }) : person;
  const more = change.more_differences && h("small.muted", null, t("And more."));
  return h(
    "li.entry",
    null,
    h(byAgent ? "span.avatar.by-agent" : "span.avatar", null, icon(byAgent ? "agent" : "people")),
    h(
      "details",
      null,
      h("summary", null, h("strong", null, userText(change.label)), gist(change.differences), h("small.muted", null, who, " · ", when(change.at), change.differences.length > 0 && icon("expand"))),
      differences(change.differences),
      more,
    ),
    change.delivery && statusBadge(change.delivery),
    extraActions(change),
    change.undone ? badge(t("Undone")) : change.change && change.may_undo !== false && undoButton(change.change),
  );
}

/** Who changed what, newest first. `query` is get_change_history's. */
export async function historyList(query, extraActions = () => null) {
  const entries = await paged(async (cursor) => {
    const { changes, next_cursor } = await tool("get_change_history", { ...query, limit: 25, cursor });
    return { items: changes.map((change) => changeEntry(change, extraActions)), next_cursor };
  }, "li");
  return entries.length ? h("ol.history", null, entries) : empty("activity", t("No changes yet"));
}
