// The frame around every page: the sidebar, the chat, and the routes in the address's fragment.

import { followRequests } from "./approvals/requests.js";
import { needsViewer } from "./approvals/signatures.js";
import { waitingCards } from "./approvals/waiting.js";
import { chatPanel } from "./chat/panel.js";
import { newObjectButton } from "./forms/object.js";
import { arrive, currentAddress } from "./lib/address.js";
import { events, get } from "./lib/api.js";
import { fill, h, userText } from "./lib/dom.js";
import { formatCount, t, useTimeZone } from "./lib/i18n.js";
import { icon, logo } from "./lib/icons.js";
import { badge, empty, iconButton, languageSwitch, load, toasts } from "./lib/ui.js";
import { PAGE_BY_NAME } from "./pages/index.js";
import { signOut } from "./sign-in.js";
import { searchButton } from "./workspace/search.js";

const EDITOR_CHECK_MS = 250;
const WIDE = matchMedia("(min-width: 1100px)");

// pages/<name>.js exports `page({app, path, query, signal})`, and pages/index.js lists it.
// It returns an element, and `signal` aborts on leaving.
const PAGES = [
  { name: "inbox", icon: "inbox", title: t("Inbox"), daily: true },
  { name: "dashboard", icon: "chart", title: t("Dashboard"), daily: true },
  { name: "activity", icon: "activity", title: t("Activity"), daily: true },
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
  const pages = () => PAGES.filter(({ needs }) => !needs || app.me.permissions.includes(needs));
  const links = h("nav", { "aria-label": t("Pages"), onclick: ({ target }) => target.closest("a") && (showMenu(false), goToPage()) });
  const waiting = h("span");
  const who = h(".who");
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

  let listed;
  function drawLinks() {
    listed = JSON.stringify([app.me, app.objects]);
    const link = (href, iconName, ...content) => {
      const current = `${location.hash.split("?")[0]}/`.startsWith(`${href}/`) ? "page" : null;
      return h("a", { href, "aria-current": current }, icon(iconName), content);
    };
    const pageLink = (page) => link(`#/${page.name}`, page.icon, h("span", null, page.title), page.name === "inbox" && waiting);
    const focused = links.querySelector(":focus")?.getAttribute("href");
    const mayCreate = app.me.permissions.includes("object.create");
    fill(
      links,
      pages().filter(({ daily }) => daily).map(pageLink),
      h("h2", null, t("Objects")),
      app.objects.map((object) => link(`#/objects/${object.slug}`, "table", userText(object.name))),
      newObjectButton(app, "button.quiet.new-object"),
      mayCreate && link("#/import", "upload", h("span.muted", null, t("Import a table"))),
      h("h2", null, t("Manage")),
      pages().filter(({ daily }) => !daily).map(pageLink),
    );
    [...links.querySelectorAll("a")].find((one) => one.getAttribute("href") === focused)?.focus();
    fill(who, h("strong", null, userText(app.me.name)), h("small.muted", null, userText(app.me.workspace.name)));
  }

  /** What a page reads once, when it opens. It follows all else by itself. */
  function basisOfPage() {
    const { name, path } = currentAddress();
    const open = name === "objects" && app.objects.find((object) => object.slug === path[0]);
    return JSON.stringify([open, name || app.objects.length, app.me.permissions, app.me.export]);
  }

  let drawnFrom;
  let leaving = new AbortController();
  function route() {
    if (location.hash.length < 3 && app.objects.length) history.replaceState(null, "", `#/objects/${app.objects[0].slug}`);
    arrive();
    const { name, path, query } = currentAddress();
    leaving.abort();
    const { signal } = (leaving = new AbortController());
    app.object = (name === "objects" && app.objects.find((object) => object.slug === path[0])) || null;
    drawnFrom = basisOfPage();
    document.title = [app.object?.name ?? pages().find((page) => page.name === name)?.title, "Countersign"].filter(Boolean).join(" · ");
    app.dispatchEvent(new Event("page"));
    showMenu(false);
    drawLinks();
    links.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
    const known = [...UNLISTED, ...pages().map((page) => page.name)].includes(name) && (name !== "objects" || app.object);
    const host = h(".page");
    fill(main, host);
    load(host, async () => (known ? PAGE_BY_NAME[name]({ app, path, query, signal }) : nothingHere(app, name)));
  }

  function navigate() {
    for (const dialog of [...document.querySelectorAll("dialog[open]")].reverse()) dialog.close();
    for (const refusal of toasts.querySelectorAll(".danger")) refusal.remove();
    app.record = null;
    route();
    goToPage();
  }

  /** It waits for an open editor, whose text would go with the page. */
  function reopenIfOutdated() {
    if (basisOfPage() === drawnFrom) return;
    if (main.querySelector(".editor, :is(input, textarea):focus")) setTimeout(reopenIfOutdated, EDITOR_CHECK_MS);
    else route();
  }

  let refreshes = 0;
  async function refreshFrame() {
    const refresh = ++refreshes;
    const [me, objects] = await Promise.all([get("/me"), get("/objects")]).catch(() => []);
    if (!me || refresh !== refreshes) return;
    Object.assign(app, { me, objects: objects.items });
    useTimeZone(me.time_zone);
    if (listed !== JSON.stringify([app.me, app.objects])) drawLinks();
    reopenIfOutdated();
    app.dispatchEvent(new Event("objects"));
  }

  let readings = 0;
  async function countCards() {
    const reading = ++readings;
    const items = await waitingCards().catch(() => null);
    if (!items || reading !== readings) return;
    followRequests(items);
    const count = items.filter(needsViewer).length;
    fill(waiting, count > 0 && badge(formatCount(count), "accent"));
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
      searchButton(app),
      links,
      h(
        "footer",
        null,
        who,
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
  addEventListener("hashchange", navigate);
  events.addEventListener("changed", refreshFrame);
  events.addEventListener("cards", countCards);
  route();
  countCards();
  return element;
}

function nothingHere(app, name) {
  if (name) return empty("search", t("There is no such page"));
  return empty(
    "table",
    t("This workspace is empty"),
    t("Describe what you need in the chat, or import a table."),
    newObjectButton(app, "button.primary"),
  );
}
