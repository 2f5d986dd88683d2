import { gist } from "../activity/gist.js";
import { store } from "../lib/api.js";
import { differences, undoButton } from "../lib/changes.js";
import { statusBadge } from "../lib/deliveries.js";
import { h, userText } from "../lib/dom.js";
import { t, tNodes } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { arrange, partsByKey } from "../lib/redraw.js";
import { actionButton, badge, when } from "../lib/ui.js";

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
    change.undone ? badge(t("Undone")) : change.change && change.may_undo && undoButton(change.redone_by ?? change.change),
  );
}

/** One record's history, for a page that redraws: it keeps the entries that are open, and as many pages as were shown. */
export function timeline(query) {
  const [element, entriesFor] = [h("ol.history"), partsByKey()];
  let pages = 1;
  async function read() {
    const all = { changes: [], cursor: null };
    for (let page = 0; page < pages && (!page || all.cursor); page++) {
      const { items, next_cursor: cursor } = await store.read({ path: "/changes", query: { ...query, cursor: all.cursor } });
      Object.assign(all, { changes: [...all.changes, ...items], cursor });
    }
    return all;
  }
  const more = h("li", null, actionButton("button.quiet.small", t("Show more"), async () => (pages++, draw(await read()))));
  function draw({ changes, cursor }) {
    const entries = entriesFor(changes.map((change) => [change, () => changeEntry(change, () => null)]));
    arrange(element, cursor ? [...entries, more] : entries);
  }
  return { element, read, draw };
}
