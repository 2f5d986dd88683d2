// The WebSocket contract: it reconnects by itself, joins chunks, and keeps the gateway from idling out.

const PING_MS = 4 * 60 * 1000;
const LONGEST_WAIT_MS = 10_000;
const MAX_FRAME_BYTES = 32 * 1024;
const TOO_BIG = 1009; // the code with which the gateway closes a socket that has sent more

export const fitsFrame = (frame) => new Blob([JSON.stringify(frame)]).size <= MAX_FRAME_BYTES;

export class Socket {
  #socket;
  #failures = 0;
  #stopped = false;
  #chunks = new Map();

  /** `address` gives the URL for each attempt, so that a renewed token is used. */
  constructor(address, { onFrame, onState, onTooBig }) {
    Object.assign(this, { address, onFrame, onState, onTooBig });
    setInterval(() => this.send({ action: "ping" }), PING_MS);
    this.#connect();
  }

  /** False if the socket is not open. */
  send(frame) {
    const open = this.#socket?.readyState === WebSocket.OPEN;
    if (open) this.#socket.send(JSON.stringify(frame));
    return open;
  }

  reopen() {
    this.#socket.close();
  }

  stop() {
    this.#stopped = true;
    this.#socket?.close();
  }

  async #connect() {
    if (this.#stopped) return;
    const url = await this.address().catch(() => null);
    if (!url) return this.#retry();
    this.#socket = new WebSocket(url);
    this.#socket.onopen = () => {
      this.#failures = 0;
      this.onState(true);
    };
    this.#socket.onmessage = ({ data }) => this.#receive(JSON.parse(data));
    this.#socket.onclose = ({ code }) => {
      if (code === TOO_BIG) this.onTooBig?.();
      this.#retry();
    };
  }

  #retry() {
    this.onState(false);
    const wait = Math.min(250 * 2 ** this.#failures++, LONGEST_WAIT_MS);
    setTimeout(() => this.#connect(), wait * (0.5 + Math.random() / 2));
  }

  #receive(frame) {
    if (frame.error?.code === "token_expired") return this.#socket.close();
    if (frame.type !== "chunk") return this.onFrame(frame);
    const parts = this.#chunks.get(frame.id) ?? [];
    parts[frame.index] = frame.data;
    this.#chunks.set(frame.id, parts);
    if (Object.keys(parts).length === frame.count) {
      this.#chunks.delete(frame.id);
      this.onFrame(JSON.parse(parts.join("")));
    }
  }
}
