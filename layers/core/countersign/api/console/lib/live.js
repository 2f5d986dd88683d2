// The page's socket. It turns what others change into the same events that the person's own changes raise.

import { announce, events, store, token } from "./api.js";
import { language } from "./i18n.js";
import { Socket } from "./socket.js";

/** @typedef {{type: string, kinds?: string[]}} Frame */

const GATHER_MS = 150;
const BETWEEN_REDRAWS_MS = 1000;
const LONGEST_PRESS_MS = 1000;
const OPENING_MS = 3000;
const WITHOUT_SOCKET_MS = 15_000;
const BEFORE_EXPIRY_MS = 30_000;
const EVENTS = ["changed", "cards", "tasks"];

/** @param {string} kind */
const eventOf = (kind) => (EVENTS.includes(kind) ? kind : "changed");

/** Gathers a burst of changes into one redraw, and keeps it from a hidden tab and from the middle of a click. */
class Redraws {
  /** @type {Set<string>} */
  #due = new Set();
  #timer = 0;
  #drawnAt = -Infinity;
  #pressedAt = -Infinity;

  constructor() {
    // The person's own change is heard twice, and the redraw that its answer causes serves for both.
    for (const name of EVENTS) events.addEventListener(name, () => this.#due.delete(name));
    addEventListener("pointerdown", () => this.#press(performance.now()), true);
    for (const name of ["pointerup", "pointercancel"]) addEventListener(name, () => this.#press(-Infinity), true);
    document.addEventListener("visibilitychange", () => this.add([]));
  }

  /** @param {string[]} names Of events. */
  add(names) {
    for (const name of names) this.#due.add(name);
    const wait = Math.max(GATHER_MS, this.#drawnAt + BETWEEN_REDRAWS_MS - performance.now());
    if (this.#due.size) this.#timer ||= setTimeout(() => this.#draw(), wait);
  }

  /** @param {number} time */
  #press(time) {
    this.#pressedAt = time;
  }

  #draw() {
    this.#timer = 0;
    if (document.hidden || !this.#due.size) return;
    if (performance.now() - this.#pressedAt < LONGEST_PRESS_MS) return this.add([]);
    this.#drawnAt = performance.now();
    for (const name of [...this.#due]) announce(name, []); // the store has already dropped what is outdated
  }
}

/** Its events are "frame" (any that is not news of a change), "state" (`connected` is set) and "too-big". */
export class Live extends EventTarget {
  /** @type {boolean | null} Null until the first attempt has ended. */
  connected = null;
  #redraws = new Redraws();
  #socket;
  #expiry;
  #renewal = 0;
  #hasRead = false;
  /** @type {PromiseWithResolvers<void>} */
  #attempt = Promise.withResolvers();

  /**
   * @param {{ws_url: string}} config
   * @param {() => number | undefined} expiry When the present token expires, by this computer's clock.
   */
  constructor({ ws_url: url }, expiry) {
    super();
    this.#expiry = expiry;
    const address = async () => `${url}?token=${encodeURIComponent(await token())}&language=${language}&watch=changes`;
    this.#socket = new Socket(address, {
      onFrame: (/** @type {Frame} */ frame) => this.#receive(frame),
      onState: (/** @type {boolean} */ connected) => this.#setState(connected),
      onTooBig: () => this.dispatchEvent(new Event("too-big")),
    });
    // Some networks let no socket through.
    setInterval(() => this.connected || this.#redraws.add(EVENTS), WITHOUT_SOCKET_MS);
  }

  /** Await this before the first read, so that no change can fall between that and the socket's opening. */
  async ready() {
    setTimeout(this.#attempt.resolve, OPENING_MS);
    await this.#attempt.promise;
    this.#hasRead = true;
  }

  /** For someone who turns out to have no access. */
  stop() {
    this.#socket.stop();
  }

  /**
   * @param {object} frame
   * @returns {boolean} False if the socket is not open.
   */
  send(frame) {
    return this.#socket.send(frame);
  }

  /** @param {boolean} connected */
  #setState(connected) {
    this.connected = connected;
    store.setWatching(connected);
    clearTimeout(this.#renewal);
    if (connected) this.#reopenBeforeExpiry();
    if (connected && this.#hasRead) this.#redraws.add(EVENTS);
    this.#attempt.resolve();
    this.dispatchEvent(new Event("state"));
  }

  /** A socket hears nothing once the token that opened it has expired. */
  #reopenBeforeExpiry() {
    const left = (this.#expiry() ?? NaN) - Date.now();
    const wait = left > BEFORE_EXPIRY_MS ? left - BEFORE_EXPIRY_MS : left;
    if (wait > 0) this.#renewal = setTimeout(() => this.#socket.reopen(), Math.min(wait, 2 ** 31 - 1));
  }

  /** @param {Frame} frame */
  #receive(frame) {
    const kinds = frame.type === "inbox" ? ["cards"] : frame.kinds;
    if (!kinds) return this.dispatchEvent(new CustomEvent("frame", { detail: frame }));
    store.outdate(kinds);
    this.#redraws.add(kinds.map(eventOf));
  }
}
