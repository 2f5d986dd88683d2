// The chat beside the workspace.

import { get } from "../lib/api.js";
import { fill, h, userText } from "../lib/dom.js";
import { acceptDrops, fileInput, upload } from "../lib/files.js";
import { t, withoutIsolates } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { actionButton, badge, dialog, empty, iconButton, load, paged, toast, when } from "../lib/ui.js";
import { Conversation } from "./conversation.js";
import { suggestions } from "./suggestions.js";
import { thread } from "./thread.js";

/** `app.object` is the object whose page is open, and `app.record` the record that the person is asking about. */
export function chatPanel(app, onClose) {
  const conversation = new Conversation(app.config, app.live);
  const say = (message) => message.trim() && !conversation.unsent && conversation.say(message, (app.record?.object ?? app.object)?.slug, app.record?.reference);

  const submit = (event) => {
    event.preventDefault();
    if (say(input.value)) input.value = "";
  };
  const input = h("textarea", {
    rows: 1,
    dir: "auto",
    placeholder: t("Ask, or describe a change"),
    "aria-label": t("Message"),
    oninput: () => conversation.dismissError(),
    onkeydown: (event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && submit(event),
  });
  const attach = async (files) => {
    try {
      await Promise.all(files.map(upload));
    } catch (error) {
      return toast(error.message, "danger");
    }
    const names = { files: files.map(({ name }) => `"${name}"`).join(" "), object: app.object?.name };
    const request = app.object && files.length === 1 ? t("Import {files} into {object}", names) : t("Import {files}", names);
    input.value = [input.value, withoutIsolates(request)].filter(Boolean).join("\n");
    input.focus();
  };
  const picker = fileInput(attach);
  const stop = actionButton("button.square", icon("stop"), () => conversation.stop());
  stop.ariaLabel = t("Stop");
  const send = h("button.primary.square", { "aria-label": t("Send") }, icon("send"));
  const offline = h(".note.warning", { role: "status", hidden: true }, t("Reconnecting…"));
  const focus = h("small.focus.muted");
  const welcome = h(".welcome");

  const drawContext = () => {
    const object = app.record?.object ?? app.object;
    fill(
      focus,
      object && [icon("table"), userText(object.name)],
      app.record && [
        h("bdi", { dir: "ltr" }, app.record.reference),
        iconButton("close", t("Stop asking about this record"), () => app.askAbout(null)),
      ],
    );
    fill(
      welcome,
      icon("sign"),
      h("h3", null, t("Nothing changes without your sign-off")),
      h("p.muted", null, t("Ask a question or describe a change. You see what it will do before it runs.")),
      suggestions(app).map((text) => h("button.suggestion", { onclick: () => say(withoutIsolates(text)) }, userText(text))),
    );
  };
  app.addEventListener("page", drawContext);
  app.addEventListener("record", drawContext);
  conversation.addEventListener("refused", ({ detail }) => (input.value = [detail, input.value].filter(Boolean).join("\n")));
  conversation.addEventListener("change", () => {
    stop.hidden = !conversation.running;
    offline.hidden = conversation.connected !== false;
  });

  const notAModel = t("Offline commands, not a language model");
  const element = h(
    "aside.chat",
    { "aria-label": t("Chat") },
    h(
      "header",
      null,
      h("div", null, h("h2", null, t("Chat")), app.config.offline && badge(notAModel, "warning")),
      iconButton("clock", t("Conversations"), () => pickConversation(conversation)),
      iconButton("plus", t("New conversation"), () => conversation.open(null).then(() => input.focus())),
      iconButton("close", t("Hide chat"), onClose),
    ),
    thread(conversation, welcome),
    offline,
    h("form.composer", { onsubmit: submit }, input, h(".composer-bar", null, focus, picker, iconButton("upload", t("Attach a file"), () => picker.click()), stop, send)),
  );
  acceptDrops(element, attach);
  drawContext();
  conversation.refresh({ subscribe: true });
  return { element, conversation, input };
}

function pickConversation(conversation) {
  const list = h(".conversations");
  const picker = dialog(t("Conversations"), list);
  const entry = ({ conversation_id: id, title, updated_at: updated }) =>
    h("button.quiet", { type: "button", onclick: () => (picker.close(), conversation.open(id)) }, userText(title), when(updated));
  load(list, async () => {
    const entries = await paged(async (cursor) => {
      const page = await get("/ai-v2/conversations", { cursor });
      return { ...page, items: page.items.map(entry) };
    });
    return entries.length ? entries : empty("chat", t("No conversations yet"));
  });
}
