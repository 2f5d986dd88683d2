// One open conversation. The server's history is the truth, and frames only show a run while it is live,
// so a reload or a reconnect recovers everything by reading the history again.

import { mayBeWithApprovers } from "../approvals/signatures.js";
import { announce, ApiError, events, get, post } from "../lib/api.js";
import { t, tn } from "../lib/i18n.js";
import { fitsFrame } from "../lib/socket.js";

const CATCH_UP_MS = 10_000;
const MAX_SENDS = 6;

const TOO_LARGE = { code: "message_too_large", message: t("This message is too large to send. Shorten it.") };
const UNANSWERED = { code: "unanswered", message: t("The server did not answer this message. Send it again.") };

/** The error for a text that the server would refuse as too long, if it is. The server counts code points. */
export function tooLong(text, { max_message_characters: most }) {
  const length = [...text].length;
  const message = tn("This has {count} character, and the limit is {limit}. Shorten it.", "This has {count} characters, and the limit is {limit}. Shorten it.", length, { limit: most });
  return length > most ? { code: "message_too_large", message } : null;
}

export class Conversation extends EventTarget {
  id = sessionStorage.getItem("conversation");
  history = null;
  earlier = [];
  unsent = null; // {frame, taskId, sends}: a message that is not in the history yet
  live = { taskId: null, text: [], tools: [], progress: null };
  error = null;
  left = null; // the conversation that a message was kept out of, because its card is with approvers
  #reads = 0;
  #abandoned = null; // the frame that was last given up on, which may have arrived all the same

  constructor(config, socket) {
    super();
    this.config = config;
    setInterval(() => this.#catchUp(), CATCH_UP_MS);
    this.socket = socket;
    socket.addEventListener("frame", ({ detail }) => this.#receive(detail));
    socket.addEventListener("too-big", () => this.unsent && !this.unsent.taskId && this.#refuse(TOO_LARGE));
    socket.addEventListener("state", () => {
      if (socket.connected) this.#deliver();
      this.refresh({ subscribe: socket.connected });
    });
    events.addEventListener("changed", () => this.refresh()); // a change on a receipt may have been undone
    // A background task that this chat is about sends its frames to its own conversation.
    const showsOpenTask = () => this.history?.messages.some((one) => one.task_id !== this.history.task_id && ["running", "awaiting_confirmation"].includes(one.status));
    events.addEventListener("cards", () => showsOpenTask() && this.refresh());
  }

  get connected() {
    return this.socket.connected;
  }

  get running() {
    return Boolean(this.unsent) || this.history?.status === "running";
  }

  open(id) {
    this.#remember(id);
    Object.assign(this, { history: null, earlier: [], unsent: null, error: null, left: null });
    this.#changed();
    return this.refresh({ subscribe: true });
  }

  /** False if the message is refused before it is sent. */
  say(message, objectSlug, record) {
    const { id, history } = this;
    const waiting = history?.confirmation;
    if (waiting && mayBeWithApprovers(waiting) && !waiting.background && !tooLong(message, this.config)) {
      this.open(null); // a message would supersede the card
      this.left = id;
    }
    const frame = { action: "chat", message, conversation_id: this.id, object_slug: objectSlug, record, request_id: crypto.randomUUID() };
    const again = ["message", "conversation_id", "object_slug", "record"].every((key) => this.#abandoned?.[key] === frame[key]);
    const error = tooLong(message, this.config) ?? (fitsFrame(frame) ? null : TOO_LARGE);
    this.error = error;
    if (!error) {
      this.unsent = { frame: again ? this.#abandoned : frame, taskId: null, sends: 0 };
      this.#abandoned = null;
      this.#deliver();
    }
    this.#changed();
    return !error;
  }

  /** A refusal is about the message that was sent, and no longer true of one that is being rewritten. */
  dismissError() {
    if (!this.error) return;
    this.error = null;
    this.#changed();
  }

  async stop() {
    if (this.id) await post("/ai-v2/chat/cancel", { conversation_id: this.id });
    await this.refresh();
  }

  async refresh({ subscribe = false } = {}) {
    const read = ++this.#reads;
    const { id } = this;
    if (!id) return this.#changed();
    try {
      const history = await get(`/ai-v2/conversations/${id}`);
      if (subscribe) this.socket.send({ action: "subscribe", conversation_id: id, after: history.last_seq });
      if (read !== this.#reads) return;
      if (this.history && JSON.stringify(history.changes) !== JSON.stringify(this.history.changes)) announce("changed");
      this.#adopt(history);
    } catch (error) {
      if (error.status === 404) return this.open(null);
      if (error.code !== "offline") this.error = error;
    }
    this.#changed();
  }

  async loadEarlier() {
    const cursor = (this.earlier[0] ?? this.history).next_cursor;
    this.earlier.unshift(await get(`/ai-v2/conversations/${this.id}`, { cursor }));
    this.#changed();
  }

  /** A worker can die between storing a frame and sending it, while the socket stays open. */
  #catchUp() {
    this.#deliver();
    if (this.running) this.refresh();
  }

  /** Send the message that has not been accepted yet. Its request_id makes a repeat harmless. */
  #deliver() {
    const { unsent } = this;
    if (!unsent || unsent.taskId) return;
    if (unsent.sends < MAX_SENDS) unsent.sends += Number(this.socket.send(unsent.frame));
    else {
      this.#abandoned = unsent.frame;
      this.#refuse(UNANSWERED);
    }
  }

  /** The text goes back to the person. */
  #refuse(error) {
    this.dispatchEvent(new CustomEvent("refused", { detail: this.unsent.frame.message }));
    Object.assign(this, { unsent: null, error });
    this.#changed();
  }

  #adopt(history) {
    if (this.history?.next_cursor !== history.next_cursor) this.earlier = [];
    if (history.messages.some((message) => message.task_id === this.unsent?.taskId)) this.unsent = null;
    if (this.error instanceof ApiError) this.error = null; // an earlier read's, not a refused message's
    if (history.status !== "running") this.#follow(null);
    this.history = history;
  }

  #follow(taskId) {
    if (this.live.taskId !== taskId) this.live = { taskId, text: [], tools: [], progress: null };
    return this.live;
  }

  #receive(frame) {
    const mine = frame.request_id && frame.request_id === this.unsent?.frame.request_id;
    if (mine && frame.type === "error") return this.#refuse(frame.error);
    if (mine) {
      this.#remember(frame.conversation_id);
      this.unsent.taskId = frame.task_id;
    }
    if (!this.id || frame.conversation_id !== this.id) return;
    this.live.thinking = false;
    if (frame.type === "thinking") this.#follow(frame.task_id).thinking = true;
    else if (frame.type === "token") this.#follow(frame.task_id).text.splice(frame.offset, Infinity, ...frame.text);
    else if (frame.type === "reset") this.#follow(frame.task_id).text = [];
    else if (frame.type === "tool") this.#follow(frame.task_id).tools.push(frame);
    else if (frame.type === "progress") this.#follow(frame.task_id).progress = frame;
    else {
      if (frame.type !== "accepted") announce("cards");
      if (frame.type === "done") announce("tasks");
      return this.refresh();
    }
    this.#changed();
  }

  #remember(id) {
    this.id = id;
    if (id) sessionStorage.setItem("conversation", id);
    else sessionStorage.removeItem("conversation");
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }
}
