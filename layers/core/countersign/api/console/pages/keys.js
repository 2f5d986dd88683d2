// #/keys: the person's API keys, or everyone's for those who manage members.

import { announce, get, post, send } from "../lib/api.js";
import { h, userText } from "../lib/dom.js";
import { t, tc, tn } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { showOnce } from "../lib/secret.js";
import {
  actionButton,
  badge,
  dialog,
  empty,
  iconButton,
  labelled,
  listTable,
  load,
  pageHeader,
  tabs,
  when,
} from "../lib/ui.js";

/**
 * @typedef {"read" | "propose" | "write"} Access
 * @typedef {{id: string, name: string, access: Access, ending: string, member: string, expires_at: string | null,
 *   last_used_at: string | null}} Key
 */

const ACCESS = {
  read: t("Read only"),
  propose: t("Read and propose"),
  write: t("Write with no card"),
};
const LIFETIMES = [30, 90, 365];
const DAY_MS = 86_400_000;

/** @param {() => void} onCreated */
function keyForm(onCreated) {
  const name = h("input", { required: true, maxlength: 80, dir: "auto" });
  const levels = Object.entries(ACCESS).map(([value, text]) => h("option", { value }, text));
  const access = h("select", { value: "propose" }, levels);
  const periods = LIFETIMES.map((count) => h("option", { value: count }, tn("{count} day", "{count} days", count)));
  const days = h("select", { value: 90 }, periods, h("option", { value: 0 }, tc("expiry", "Never")));
  const submit = async () => {
    const expiry = Number(days.value) ? new Date(Date.now() + days.value * DAY_MS) : null;
    const { key } = await post("/api-keys", { name: name.value, access: access.value, expires_at: expiry });
    onCreated();
    setTimeout(() => showOnce(t("Your new key"), key)); // once this form has closed
  };
  const fields = [
    labelled(t("Name"), name, t("Its cards carry this name.")),
    labelled(t("Access"), access, t("A key never has more rights than you, and can never approve a card.")),
    labelled(t("Expires after"), days),
  ];
  const options = { submit, submitLabel: t("Create") };
  dialog(t("New key"), fields, options);
}

/**
 * @param {Key} key
 * @param {() => void} onRevoked
 */
function confirmRevoke({ id, name }, onRevoked) {
  const submit = async () => {
    await send("DELETE", `/api-keys/${id}`);
    announce("cards");
    onRevoked();
  };
  const effect = t("It stops working at once, and its proposals that nobody has approved are withdrawn.");
  const options = { submit, submitLabel: t("Revoke"), tone: "danger" };
  dialog(t("Revoke {name}", { name }), h("p", null, effect), options);
}

/** @param {Key} key */
function expiry({ expires_at: moment }) {
  if (!moment) return tc("expiry", "Never");
  return new Date(moment) < new Date() ? badge(tc("key", "Expired"), "danger") : when(moment);
}

/** @param {boolean} everyone */
async function allKeys(everyone) {
  /** @type {Key[]} */
  const keys = [];
  for (let cursor; cursor !== null; ) {
    const found = await get("/api-keys", { everyone, cursor });
    keys.push(...found.items);
    cursor = found.next_cursor;
  }
  return keys;
}

/** @param {{app: {me: {permissions: string[]}}, path: string[]}} context */
export function page({ app, path }) {
  const manages = app.me.permissions.includes("member.manage");
  const everyone = manages && path[0] === "everyone";
  const content = h(".stack");

  /** @param {Key} key */
  const row = (key) => [
    [userText(key.name), " ", h("bdi.muted", { dir: "ltr", translate: "no" }, `…${key.ending}`)],
    ...(everyone ? [userText(key.member)] : []),
    badge(ACCESS[key.access], key.access === "write" ? "warning" : null),
    key.last_used_at ? when(key.last_used_at) : t("Not used yet"),
    expiry(key),
    iconButton("trash", t("Revoke {name}", { name: key.name }), () => confirmRevoke(key, refresh)),
  ];

  /** @type {() => void} */
  const refresh = load(content, async () => {
    const keys = await allKeys(everyone);
    const hint = t("A key lets your own agent or program read your records, and propose changes for you to approve.");
    if (!keys.length) return empty("key", t("No API keys yet"), hint);
    const owner = everyone ? [t("Member")] : [];
    return listTable([t("Name"), ...owner, t("Access"), t("Last used"), tc("key", "Expires"), ""], keys.map(row));
  });
  const add = actionButton("button.primary", [icon("plus"), t("New key")], () => keyForm(refresh));
  const whose = [
    ["#/keys", t("My keys"), !everyone],
    ["#/keys/everyone", t("Everyone's keys"), everyone],
  ];
  return [pageHeader(t("API keys"), add), manages && tabs(whose), content];
}
