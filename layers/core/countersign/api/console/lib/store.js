// The one store of what several parts of the page read, and the one way in which reads reach the server.
//
// An answer is held until something of its kind changes, and only while the socket is there to say so.
// Reads that are made at the same moment travel as one request.

/**
 * @typedef {{path: string, query?: object} | {tool: string, args: Record<string, unknown>}} Read
 * @typedef {{read: Read, status: number, result: unknown, error: object | null}} Answer
 * @typedef {{read: Read, resolve: (result: unknown) => void, reject: (error: unknown) => void}} Waiting
 * @typedef {object} Transport
 * @property {(read: Read) => Promise<unknown>} alone
 * @property {(reads: Read[]) => Promise<Answer[]>} together
 * @property {(answer: Answer) => Error} refusal
 */

const MAX_READS = 20;
const STRUCTURE = ["structure", "people"]; // a role decides which structure is seen

/** @type {Record<string, string[]>} Each read that is held, with the kinds of change that outdate it. */
const HELD = {
  "/me": ["people"],
  "/objects": STRUCTURE,
  "/approvals": ["cards", "people"],
  get_object_fields: STRUCTURE,
  list_views: STRUCTURE,
  list_relations: STRUCTURE,
  list_members: ["people"],
};
/** These are never held, but are quick enough to share a request. */
const PASSING = ["query_data", "aggregate_data", "get_record"];

/** @param {Read} read */
const nameOf = (read) => ("path" in read ? read.path : read.tool);

/** @param {Read} read */
const keyOf = (read) => JSON.stringify([nameOf(read), "args" in read && read.args]);

/** @param {string} name Of a route or a tool. */
export const isStoreRead = (name) => Object.hasOwn(HELD, name) || PASSING.includes(name);

export class Store {
  /** @type {Map<string, {kinds: string[], answer: Promise<unknown>}>} */
  #held = new Map();
  /** @type {Waiting[]} */
  #waiting = [];
  #watching = false;
  #changes = 0;
  #transport;

  /** @param {Transport} transport */
  constructor(transport) {
    this.#transport = transport;
  }

  /**
   * Each caller gets a copy of its own.
   * @param {Read} read
   */
  async read(read) {
    return structuredClone(await (this.#held.get(keyOf(read))?.answer ?? this.#hold(read, this.#ask(read))));
  }

  /**
   * Hold answers that nobody has asked for yet, unless something changes while they are on their way.
   * @param {() => Promise<Answer[]>} fetchAnswers
   */
  async fill(fetchAnswers) {
    const changes = this.#changes;
    const answers = await fetchAnswers();
    if (changes !== this.#changes) return;
    for (const { read, status, result } of answers) if (status === 200) this.#hold(read, Promise.resolve(result));
  }

  /** @param {string[]} [kinds] What has changed. Left out, it may be anything. */
  outdate(kinds) {
    this.#changes++;
    for (const [key, held] of this.#held) {
      if (!kinds || held.kinds.some((kind) => kinds.includes(kind))) this.#held.delete(key);
    }
  }

  /** @param {boolean} watching Whether the socket is open. */
  setWatching(watching) {
    this.#watching = watching;
    this.outdate();
  }

  /**
   * @param {Read} read
   * @param {Promise<unknown>} answer
   */
  #hold(read, answer) {
    const [key, kinds] = [keyOf(read), HELD[nameOf(read)]];
    if (kinds && this.#watching) {
      this.#held.set(key, { kinds, answer });
      answer.catch(() => this.#held.get(key)?.answer === answer && this.#held.delete(key));
    }
    return answer;
  }

  /** @param {Read} read */
  #ask(read) {
    return new Promise((resolve, reject) => {
      if (this.#waiting.push({ read, resolve, reject }) > 1) return;
      const { port1, port2 } = new MessageChannel(); // unlike a timer, it is not slowed in a hidden tab
      port1.onmessage = () => {
        port1.close();
        while (this.#waiting.length) this.#send(this.#waiting.splice(0, MAX_READS));
      };
      port2.postMessage(null);
    });
  }

  /** @param {Waiting[]} batch */
  async #send(batch) {
    const { alone, together, refusal } = this.#transport;
    /** @type {Answer[]} */
    let answers = [];
    try {
      if (batch.length > 1) answers = await together(batch.map(({ read }) => read));
    } catch (error) {
      const tooLarge = /** @type {{code?: string}} */ (error).code === "reply_too_large";
      if (!tooLarge) return batch.map(({ reject }) => reject(error));
    }
    for (const [index, { read, resolve, reject }] of batch.entries()) {
      const answer = answers[index];
      if (answer?.error) reject(refusal(answer));
      else resolve(answer?.status === 200 ? answer.result : alone(read));
    }
  }
}
