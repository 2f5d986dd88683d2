// The frame around every page: the sidebar, the chat, and the routes in the address's fragment.

import { followRequests } from "./approvals/requests.js";
import { needsViewer } from "./approvals/signatures.js";
import { chatPanel } from "./chat/panel.js";
import { events, get } from "./lib/api.js";
import { fill, h, userText } from "./lib/dom.js";
import { formatCount, t } from "./lib/i18n.js";
import { icon, logo } from "./lib/icons.js";
import { badge, empty, iconButton, languageSwitch, load } from "./lib/ui.js";
import { signOut } from "./sign-in.js";

const CARD_POLL_MS = 15_000;
const WIDE = matchMedia("(min-width: 1100px)");

// pages/<name>.js exports `page({app, path, signal})`. It returns an element, and `signal` aborts on leaving.
const PAGES = [
  { name: "inbox", icon: "inbox", title: t("Inbox") },
  { name: "dashboard", icon: "chart", title: t("Dashboard") },
  { name: "activity", icon: "activity", title: t("Activity") },
  { name: "relations", icon: "link", title: t("Relations") },
  { name: "agents", icon: "agent", title: t("Agents") },
  { name: "rules", icon: "sign", title: t("Approval rules"), needs: "workspace.manage" },
  { name: "people", icon: "people", title: t("Members and roles"), needs: "member.manage" },
  { name: "erasures", icon: "trash", title: t("Erasures"), needs: "workspace.manage" },
  { name: "keys", icon: "key", title: t("API keys") },
  { name: "webhooks", icon: "send", title: t("Webhooks") },
  { name: "archive", icon: "download", title: t("Archive"), needs: "workspace.manage" },
];
const UNLISTED = ["objects", "import", "notifications"];

function switchTheme() {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
  localStorage.setItem("theme", dataset.theme);
}

export function shell(app) {
  const pages = PAGES.filter(({ needs }) => !needs || app.me.permissions.includes(needs));
  const links = h("nav", { "aria-label": t("Pages"), onclick: ({ target }) => target.closest("a") && (showMenu(false), goToPage()) });
  const waiting = h("span");
  const main = h("main", { tabindex: -1 });
  const show = (part, visible) => element.classList.toggle(`with-${part}`, visible);
  const showMenu = (visible) => (menu.ariaExpanded = show("menu", visible));
  const menu = iconButton("menu", t("Menu"), () => showMenu(menu.ariaExpanded !== "true"));
  const goToChat = () => (show("chat", true), showMenu(false), chat.input.focus());
  const goToPage = () => (WIDE.matches || show("chat", false), main.focus());
  const openChat = h("button.primary.open-chat", { onclick: goToChat }, icon("chat"), t("Chat"));
  const chat = chatPanel(app, () => (show("chat", false), openChat.focus()));
  app.openConversation = (id) => (goToChat(), chat.conversation.open(id));
  app.askAbout = (record) => ((app.record = record), app.dispatchEvent(new Event("record")), goToChat());

  function drawLinks() {
    const link = (href, iconName, ...content) => {
      const current = `${location.hash.split("?")[0]}/`.startsWith(`${href}/`) ? "page" : null;
      return h("a", { href, "aria-current": current }, icon(iconName), content);
    };
    const mayCreate = app.me.permissions.includes("object.create");
    fill(
      links,
      pages.map((page) => link(`#/${page.name}`, page.icon, h("span", null, page.title), page.name === "inbox" && waiting)),
      h("h2", null, t("Objects")),
      app.objects.map((object) => link(`#/objects/${object.slug}`, "table", userText(object.name))),
      mayCreate && link("#/import", "upload", h("span.muted", null, t("Import a table"))),
    );
  }

  let leaving = new AbortController();
  function route() {
    if (location.hash.length < 3 && app.objects.length) history.replaceState(null, "", `#/objects/${app.objects[0].slug}`);
    const [address, search] = location.hash.slice(2).split("?");
    const [name, ...path] = address.split("/");
    leaving.abort();
    const { signal } = (leaving = new AbortController());
    app.object = (name === "objects" && app.objects.find((object) => object.slug === path[0])) || null;
    app.record = null;
    document.title = [app.object?.name ?? pages.find((page) => page.name === name)?.title, "Countersign"].filter(Boolean).join(" · ");
    app.dispatchEvent(new Event("page"));
    showMenu(false);
    drawLinks();
    const known = [...UNLISTED, ...pages.map((page) => page.name)].includes(name) && (name !== "objects" || app.object);
    const host = h(".page");
    fill(main, host);
    load(host, async () => (known ? (await import(`./pages/${name}.js`)).page({ app, path, query: new URLSearchParams(search), signal }) : nothingHere(name)));
  }

  async function refreshObjects() {
    app.objects = (await get("/objects")).items;
    const open = app.objects.find((object) => object.slug === app.object?.slug);
    if (open?.name !== app.object?.name || !location.hash) route();
    else drawLinks();
    app.dispatchEvent(new Event("objects"));
  }

  let readings = 0;
  async function countCards() {
    const reading = ++readings;
    const { items, next_cursor: more } = await get("/approvals").catch(() => ({}));
    if (!items || reading !== readings) return;
    followRequests(items);
    const count = items.filter(needsViewer).length;
    fill(waiting, count > 0 && badge(formatCount(count) + (more ? "+" : ""), "accent"));
  }

  const brand = () => h(".brand", null, logo(), h("strong", null, "Countersign"));
  const element = h(
    ".shell",
    { onkeydown: (event) => event.key === "Escape" && menu.ariaExpanded === "true" && (showMenu(false), menu.focus()) },
    h("button.skip", { onclick: goToPage }, t("Skip to the page")),
    h("button.skip", { onclick: goToChat }, t("Skip to the chat")),
    h("header.top-bar", null, menu, brand()),
    h(
      "aside.sidebar",
      null,
      brand(),
      links,
      h(
        "footer",
        null,
        h(".who", null, h("strong", null, userText(app.me.name)), h("small.muted", null, userText(app.me.workspace.name))),
        languageSwitch(),
        iconButton("moon", t("Light or dark"), switchTheme),
        iconButton("sign-out", t("Sign out"), () => signOut(app.config)),
      ),
    ),
    main,
    chat.element,
    openChat,
  );
  show("chat", WIDE.matches);
  addEventListener("hashchange", () => (route(), goToPage()));
  events.addEventListener("changed", refreshObjects);
  events.addEventListener("cards", countCards);
  setInterval(() => document.hidden || events.dispatchEvent(new Event("cards")), CARD_POLL_MS);
  route();
  countCards();
  return element;
}

function nothingHere(name) {
  if (name) return empty("search", t("There is no such page"));
  return empty(
    "table",
    t("This workspace is empty"),
    t("Describe what you need in the chat, or import a table."),
  );
}
