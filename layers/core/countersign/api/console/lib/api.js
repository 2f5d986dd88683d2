// The REST contract. docs/reference/protocol.md describes each route.

import { inPlainWords } from "./faults.js";
import { language, t } from "./i18n.js";
import { isStoreRead, Store } from "./store.js";

const POLL_MS = 700;

export class ApiError extends Error {
  constructor({ code, message, details }, status) {
    super(inPlainWords(message, details?.inputs));
    Object.assign(this, { code, details, status });
  }
}

/** The console's own events: "changed" (data was written, by anyone), "cards" (the inbox may differ), "tasks" (one
 * began or ended), "held" (a direct write went to its approvers), "signed-out". */
export const events = new EventTarget();

/** `kinds` are what the store must read again. Unless they are given, a write may have changed anything. */
export function announce(name, kinds = name === "changed" ? undefined : [name]) {
  store.outdate(kinds);
  events.dispatchEvent(new Event(name));
}

export const store = new Store({
  alone: async ({ path, query, tool, args }) => (path ? request("GET", path, { query }) : resultOf(await send("POST", `/tools/${tool}`, { body: args }))),
  together: async (reads) => (await post("/reads", { reads })).answers,
  refusal: ({ error, status }) => (status === 401 && announce("signed-out"), new ApiError(error, status)),
});

/** @type {() => Promise<string>} */
let currentToken = async () => null;
export const useTokens = (provider) => (currentToken = provider);
export const token = () => currentToken();

/** Returns the Response. A Blob is sent as it is, and any other body as JSON. */
export async function send(method, path, { query = {}, body, headers = {} } = {}) {
  const search = new URLSearchParams(Object.entries({ ...query, language }).filter(([, value]) => value != null));
  const bearer = await token();
  const json = body !== undefined && !(body instanceof Blob);
  const response = await fetch(`${path}?${search}`, {
    method,
    headers: {
      ...(bearer && { Authorization: `Bearer ${bearer}` }),
      ...(json && { "Content-Type": "application/json" }),
      ...headers,
    },
    body: json ? JSON.stringify(body) : body,
  }).catch(() => {
    throw new ApiError({ code: "offline", message: t("The server cannot be reached.") });
  });
  if (method !== "GET" && !/^\/(tools\/|reads$)/.test(path)) store.outdate(); // a tool's result says whether it wrote
  if (response.ok) return response;
  if (response.status === 401) announce("signed-out");
  const answer = await response.json().catch(() => ({}));
  throw new ApiError(answer.error ?? { message: answer.message ?? response.statusText }, response.status);
}

export const request = async (...args) => (await send(...args)).json();
export const get = (path, query) => (!query && isStoreRead(path) ? store.read({ path }) : request("GET", path, { query }));
export const post = (path, body) => request("POST", path, { body });

export const isMoving = ({ status }) => ["pending", "in_progress"].includes(status);

/** The task, once it has ended or waits for a person. */
export async function settled(id, onProgress) {
  for (;;) {
    const task = await get(`/tasks/${id}`);
    if (!isMoving(task)) return task;
    if (task.progress) onProgress?.(task.progress);
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}

/** Work that is too long for one request answers 202 with a job, which is followed to its result.
 * A write that an approval rule holds has none yet, and gives `{held: true}`. */
export async function resultOf(response, onProgress) {
  const answer = await response.json();
  if (response.status !== 202) return answer;
  const job = await settled(answer.id, onProgress);
  if (job.status === "completed") return job.result;
  if (job.status === "awaiting_human" && job.turn?.confirmation) {
    events.dispatchEvent(new CustomEvent("held", { detail: job.turn.confirmation }));
    return { held: true };
  }
  throw Object.assign(new ApiError(job.error ?? { message: t("It was canceled.") }), { jobEnded: true });
}

const ALREADY_SAVED = t("Your earlier save went through after all, without what you have changed since. Close this to see it and edit it.");

const keys = new WeakMap();
export const forgetKey = (save) => keys.delete(save);

/** Call a tool directly, as the signed-in person. Calls that share one `save` object are tries of the same write.
 * They share an idempotency key until one succeeds, so a try whose answer was lost is not made twice. */
export async function tool(name, args = {}, onProgress, save = args) {
  if (isStoreRead(name)) return store.read({ tool: name, args });
  if (!keys.has(save)) keys.set(save, crypto.randomUUID());
  const headers = { "Idempotency-Key": keys.get(save) };
  try {
    const result = await resultOf(await send("POST", `/tools/${name}`, { body: args, headers }), onProgress);
    forgetKey(save);
    if (result.change) announce("changed");
    return result;
  } catch (error) {
    if (error.jobEnded) forgetKey(save); // The key would only ever find the same failed job.
    if (error.code === "idempotency_key_reused") (announce("changed"), (error.message = ALREADY_SAVED));
    throw error;
  }
}

export async function preview(name, args, onProgress) {
  return resultOf(await send("POST", `/tools/${name}`, { query: { dry_run: true }, body: args }), onProgress);
}
