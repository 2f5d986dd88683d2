// A conversation's messages. An element is kept while its content is the same, so what is ticked on a card survives.

import { plotted } from "../charts/plot.js";
import { receipt } from "../lib/changes.js";
import { h } from "../lib/dom.js";
import { downloadButton } from "../lib/files.js";
import { goalOf } from "../lib/goals.js";
import { t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { markdown } from "../lib/markdown.js";
import { actionButton, errorNote } from "../lib/ui.js";
import { card, closedAs } from "./card.js";
import { toolName } from "./words.js";

const said = (text) => h("p.said", null, goalOf(text));

const working = ({ tools, progress, thinking }) =>
  h(
    ".working",
    null,
    tools.map(({ tool, error_code: failed }) => h("span.badge", null, icon(failed ? "close" : "check"), toolName(tool))),
    progress && h("progress", { max: progress.total, value: progress.done }),
    h(".spinner", { role: "status", "aria-label": t("Working") }),
    thinking && h("small.muted", null, t("Thinking…")),
  );

/** Each part of the thread as [key, data, draw]. A card has a fourth item, with which it updates itself. */
function* parts(conversation) {
  const { history, earlier, live, unsent, error } = conversation;
  const pages = history ? [...earlier, history] : [];
  if (conversation.left) {
    const back = (id) => actionButton("button.small", t("Back to that conversation"), () => conversation.open(id));
    const why = t("This is a new conversation, so that your request keeps waiting for its approvers.");
    yield ["moved", conversation.left, (id) => h(".note.info.moved", null, why, back(id))];
  }
  if (pages[0]?.next_cursor) {
    yield ["earlier", null, () => actionButton("button.quiet.small", t("Earlier messages"), () => conversation.loadEarlier())];
  }
  for (const message of pages.flatMap((page) => page.messages)) {
    const key = message.task_id;
    if (message.role === "user") {
      yield [`${key} said`, message.text, said];
      continue;
    }
    const current = key === history.task_id;
    const streamed = key === live.taskId ? live.text.join("") : "";
    // The stream covers the turn's reply, which is the end of its stored text.
    const before = streamed && current && history.reply ? message.text.slice(0, -history.reply.length) : message.text;
    const text = [before, streamed].filter(Boolean).join("\n\n");
    if (text) yield [`${key} text`, text, markdown];
    for (const [index, chart] of message.charts.entries()) yield [`${key} chart ${index}`, chart, plotted];
    if (message.changes.length) yield [`${key} receipt`, message.changes, receipt];
    if (message.files.length) yield [`${key} files`, message.files, (files) => h(".actions", null, files.map(downloadButton))];
    const confirmation = current ? history.confirmation : message.confirmation;
    if (confirmation) yield [`${key} card`, [confirmation.confirmation_id, confirmation.status], () => card(confirmation, () => conversation.refresh()), confirmation];
    if (message.status === "running") yield [`${key} working`, key === live.taskId ? [live.tools, live.progress, live.thinking] : [[]], ([tools, progress, thinking]) => working({ tools, progress, thinking })];
    if (confirmation && (confirmation.status === "superseded" || (message.error && closedAs(message.error)))) continue; // the card says so
    if (message.error) yield [`${key} error`, message.error, errorNote];
    else if (message.status === "canceled") yield [`${key} stopped`, null, () => h("small.muted", null, t("Stopped"))];
  }
  if (unsent) yield* [["unsent", unsent.frame.message, said], ["sending", { tools: [] }, working]];
  if (error) yield ["error", { code: error.code, message: error.message }, errorNote];
}

export function thread(conversation, welcome) {
  const element = h(".thread", { role: "log", tabindex: 0, "aria-label": t("Messages") });
  let drawn = new Map();
  let unseen = false; // it changed while hidden, when it could not scroll
  const showEnd = (card) => {
    element.scrollTop = element.scrollHeight;
    if (card?.offsetHeight > element.clientHeight) card.scrollIntoView(); // a long card is read from its top
    unseen = !element.clientHeight;
  };
  new ResizeObserver(() => unseen && showEnd(element.querySelector(".card.pending"))).observe(element);
  conversation.addEventListener("change", () => {
    const atEnd = element.scrollHeight - element.scrollTop - element.clientHeight < 80;
    const next = new Map();
    for (const [key, data, draw, latest] of parts(conversation)) {
      const version = key + JSON.stringify(data);
      next.set(version, drawn.get(version) ?? draw(data));
      if (latest) next.get(version).update(latest);
    }
    drawn = next;
    const children = next.size || conversation.id ? [...next.values()] : [welcome];
    const arrived = children.find((child) => child.matches(".card:not(.superseded)") && !child.isConnected);
    for (const child of [...element.children]) if (!children.includes(child)) child.remove();
    children.forEach((child, index) => element.children[index] === child || element.insertBefore(child, element.children[index] ?? null));
    if (atEnd || conversation.unsent) showEnd(arrived);
  });
  return element;
}
