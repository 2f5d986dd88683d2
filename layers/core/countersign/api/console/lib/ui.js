// The pieces that every page shares.

import { directionOf, fill, h, userText } from "./dom.js";
import { formatMoment, formatRelative, language, languages, languageTag, switchLanguage, t } from "./i18n.js";
import { icon } from "./icons.js";
import { clickEnds } from "./redraw.js";

export const loading = () => h(".state", { role: "status" }, h(".spinner"), t("Loading…"));

export const empty = (iconName, title, hint, ...actions) =>
  h(".state", null, icon(iconName), h("h2", null, title), hint && h("p", null, hint), actions);

const STOPPED = t("The kill switch has stopped the agent. Try again once it is resumed. You can still edit directly.");

export const errorNote = ({ code, message }) =>
  h(".note.danger", { role: "alert" }, icon("alert"), userText(code === "agent_stopped" ? STOPPED : message));

export const badge = (text, tone) => h(tone ? `span.badge.${tone}` : "span.badge", null, text);

export const when = (iso) => h("time", { datetime: iso, title: formatMoment(iso) }, formatRelative(iso));

export const labelled = (text, control, hint) =>
  h(control.role === "group" ? ".field" : "label.field", null, h("span", null, text), control, hint && h("small", null, hint));

/** `read` gives a form's values by name. The function that this returns gives those that differ from now. */
export function changesIn(read) {
  const initial = read();
  return () => Object.fromEntries(Object.entries(read()).filter(([name, value]) => value !== initial[name]));
}

export const pageHeader = (title, ...actions) =>
  h("header.page-header", null, h("h1", null, title), h(".actions", null, actions));

export const iconButton = (iconName, label, action) =>
  Object.assign(actionButton("button.quiet.square", icon(iconName), action), { ariaLabel: label, title: label });

/** Each tab is [href, content, whether it is the current one]. */
export const tabs = (links) =>
  h("nav.tabs", null, links.map(([href, content, current]) => h("a", { href, "aria-current": current ? "page" : null }, content)));

export function listTable(headings, rows) {
  const head = h("tr", null, headings.map((text) => (text ? h("th", { scope: "col" }, text) : h("td"))));
  const body = rows.map((cells) => h("tr", null, cells.map((cell, index) => h("td", { "data-heading": index > 0 && headings[index] }, cell))));
  return h(".panel.scrolls", null, h("table.list", null, h("thead", null, head), h("tbody", null, body)));
}

/** The first page's elements, then a button (in a `tag`) that puts the next page in its own place. */
export async function paged(fetchPage, tag = "div", cursor = undefined) {
  const { items, next_cursor: next } = await fetchPage(cursor);
  if (!next) return items;
  const more = h(tag, null, actionButton("button.quiet.small", t("Show more"), async () => more.replaceWith(...(await paged(fetchPage, tag, next)))));
  return [...items, more];
}

/** A button that cannot be pressed again while its action runs, and reports the action's failure. */
export function actionButton(selector, content, action, onError = (error) => toast(error.message, "danger")) {
  const button = h(selector, { type: "button" }, content);
  button.onclick = async () => {
    if (button.ariaBusy === "true") return;
    button.ariaBusy = "true";
    try {
      await action();
    } catch (error) {
      onError(error);
    } finally {
      button.ariaBusy = null;
    }
  };
  return button;
}

/** An arrow key changes a closed select at each press, so a choice by keyboard waits for Enter. */
export function onPicked(select, action) {
  let byKey = false;
  select.addEventListener("keydown", ({ key }) => (key === "Enter" && byKey ? action() : (byKey = !["Enter", " ", "Tab"].includes(key))));
  select.addEventListener("pointerdown", () => (byKey = false));
  select.addEventListener("change", () => byKey || action());
}

/** With two languages, a button for the other one. With more, a list of them all. */
export function languageSwitch() {
  const [other, ...more] = languages.filter(({ code }) => code !== language);
  if (!more.length) return h("button.quiet.small.language", { onclick: () => switchLanguage(other.code), lang: languageTag(other.code) }, other.name);
  const options = languages.map(({ code, name }) => h("option", { value: code, lang: languageTag(code) }, name));
  const select = h("select.language", { value: language, "aria-label": t("Language") }, options);
  onPicked(select, () => switchLanguage(select.value));
  return select;
}

/** Fill `host` with what `render` resolves to. Returns a function that does so again, keeping the
 * scroll position, and the focus of an element that has a data-key. */
export function load(host, render) {
  let latest = 0;
  const refresh = async () => {
    const attempt = ++latest;
    const content = await render().catch((error) =>
      empty("alert", t("This could not be loaded"), userText(error.message), [
        actionButton("button", t("Try again"), refresh),
      ]),
    );
    await clickEnds();
    if (attempt !== latest) return;
    const { key } = document.activeElement.dataset;
    const scrolled = [...host.querySelectorAll(".scrolls")].map(({ scrollTop: top, scrollLeft: left }) => ({ top, left }));
    const parts = [content].flat();
    if (parts.length !== host.children.length || parts.some((part, index) => part !== host.children[index])) fill(host, content);
    host.querySelectorAll(".scrolls").forEach((element, index) => element.scrollTo(scrolled[index]));
    if (key) host.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
  };
  fill(host, loading());
  refresh();
  return refresh;
}

export const toasts = h(".toasts", { "aria-live": "polite", popover: "manual" });

const MAX_REFUSALS = 3;

/** A toast takes the place of the last, so that quick edits do not bury the table. A refusal stays beside later ones. */
export function toast(content, tone = "plain") {
  const isRefusal = tone === "danger";
  const element = h(`.toast.${tone}`, { dir: directionOf(content) }, content, isRefusal && iconButton("close", t("Dismiss"), () => element.remove()));
  const refusals = [...toasts.querySelectorAll(".toast.danger")].filter((other) => other.textContent !== element.textContent);
  fill(toasts, refusals.slice(1 - MAX_REFUSALS), element);
  toasts.hidePopover(); // shown anew, it is above any dialog
  toasts.showPopover();
  setTimeout(() => element.remove(), isRefusal ? 20_000 : 8000);
}

/** A modal dialog. With `submit`, it is a form that closes when that succeeds and shows its failure.
 * It stays open if `submit` gives false. `alternative` is a further button for its footer. */
export function dialog(title, body, { submit, submitLabel = t("Save"), tone = "primary", kind, alternative } = {}) {
  const failure = h(".dialog-failure");
  const close = () => element.close();
  const attempt = async () => {
    if (!form.reportValidity()) return;
    if ((await submit()) !== false) close();
  };
  const report = (error) => (element.open ? fill(failure, errorNote(error)) : toast(error.message, "danger"));
  const confirm = submit && actionButton(`button.${tone}`, submitLabel, attempt, report);
  const form = h(
    "form",
    { onsubmit: (event) => event.preventDefault() },
    h("header", null, h("h2", null, title), iconButton("close", t("Close"), close)),
    h(".dialog-body", null, body),
    failure,
    confirm && h("footer", null, h("button", { type: "button", onclick: close }, t("Cancel")), alternative, confirm),
  );
  if (confirm) confirm.type = "submit";
  const element = h(kind ? `dialog.${kind}` : "dialog", { onclose: () => element.remove() }, form);
  element.ariaLabel = form.querySelector("h2").textContent;
  document.body.append(element);
  element.showModal();
  form.querySelector(".dialog-body :is(input, select, textarea)")?.focus();
  return element;
}
