// Runs in the console's page, for tests/support/walk.py. It finds pages and dialogs as a person would, by following
// each link and pressing each button, and checks all that it meets. It writes nothing that the server would accept.
({ reads, foreign, allowed }) => {
  const JARGON = /\b[a-z]+(_[a-z]+)+\b|\b(body|path|query|object|record|relation|\w+(?=\.manage))\.[a-z]{3,}|(String|Input) should|\{"|\[object|\b(undefined|null|NaN)\b|An automation's run/;
  const WORDED = ["aria-label", "title", "placeholder", "alt", "label", "data-heading"];
  const TYPED = "textarea, input:is(:not([type]), [type=text], [type=email], [type=url], [type=tel], [type=number])";
  const POPUPS = ":popover-open:not(.toasts), [role=menu], [role=listbox]";
  const SETTLE_MS = 30_000;

  const met = { pages: [], dialogs: [], refusals: [] };
  const findings = { axe: new Map(), words: new Map(), forbidden: new Map() };
  const [pressed, addresses] = [new Set(), new Map()];
  let [place, requests, mayWrite] = ["", 0, false];

  const note = (kind, finding) => findings[kind].has(finding) || findings[kind].set(finding, place);
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const visible = (selector, root) => all(selector, root).filter((element) => element.checkVisibility({ visibilityProperty: true }));
  const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  const labelOf = (element) => (element.ariaLabel ?? element.textContent).trim();

  const realFetch = window.fetch;
  window.fetch = async (address, options) => {
    const { pathname, searchParams } = new URL(address, location);
    const isRead = (options?.method ?? "GET") === "GET" || searchParams.has("dry_run") || reads.includes(pathname);
    if (!isRead && !mayWrite) throw new TypeError("The walk holds back writes.");
    requests += 1;
    try {
      const response = await realFetch(address, options);
      await response.clone().arrayBuffer();
      if (response.status === 403) note("forbidden", pathname);
      return response;
    } finally {
      requests -= 1;
    }
  };

  async function settle() {
    const deadline = Date.now() + SETTLE_MS;
    for (let quiet = 0; quiet < 2; ) {
      await pause(10);
      quiet = requests || document.querySelector(":is(main, dialog) .state > .spinner") ? 0 : quiet + 1;
      if (Date.now() > deadline) throw new Error(`It never came to rest: ${place}`);
    }
  }

  function checkText(text) {
    const own = text.replace(new RegExp(allowed, "g"), "");
    if (JARGON.test(own) || (foreign && new RegExp(foreign).test(own))) note("words", text.trim().slice(0, 160));
  }

  /** An element that says that it is in another language, or in none, is left alone. */
  function checkWords(root) {
    const isExempt = (element) => element.closest("body [lang], [translate=no], noscript");
    for (const element of [root, ...all("*", root)].filter((one) => !isExempt(one))) {
      for (const name of WORDED) checkText(element.getAttribute(name) ?? "");
      if (element.matches("textarea")) continue;
      for (const node of element.childNodes) if (node.nodeType === Node.TEXT_NODE) checkText(node.data);
    }
  }

  /** Only colours differ between the themes, so the dark one is checked for contrast alone. */
  async function checkAccess(root) {
    const { dataset } = document.documentElement;
    for (const [theme, runOnly] of [["dark", ["color-contrast", "link-in-text-block"]], ["light", undefined]]) {
      dataset.theme = theme;
      const { violations } = await axe.run(root, { runOnly, resultTypes: ["violations"], preload: false, iframes: false });
      for (const { id, nodes } of violations.filter(({ impact }) => ["serious", "critical"].includes(impact))) {
        note("axe", `${id} (${theme}): ${nodes[0].html.slice(0, 160)}`);
      }
    }
  }

  async function check(root) {
    for (const details of all("details:not([open])", root)) details.open = true;
    await settle();
    checkWords(root === document ? document.body : root);
    if (window.axe) await checkAccess(root);
  }

  /** Pages that differ only in their object, record or query are one page. */
  const shapeOf = (address) => address.split("?")[0].replace(/^#\/objects\/[^/]+/, "#/objects/*").replace(/\/(\d+|[0-9a-f-]{32,})(?=\/|$)/g, "/*");
  const discover = (address) => addresses.has(shapeOf(address)) || addresses.set(shapeOf(address), address);

  async function goTo(address) {
    if (location.hash === address) return;
    const arrived = new Promise((resolve) => addEventListener("hashchange", resolve, { once: true }));
    location.hash = address;
    await arrived;
    await settle();
  }

  /** `root` gives the element in which to press, and nothing once that is gone. */
  async function pressEach(root, scope) {
    const [address, here] = [location.hash, place];
    const key = (button) => `${scope} ${labelOf(button)}`;
    const isNew = (button) => !pressed.has(key(button)) && !button.closest("dialog > form > :is(header, footer), .sidebar > footer");
    const next = (within) => visible("button:enabled", within).find(isNew);
    for (let button; root() && (button = visible(POPUPS).map(next).find(Boolean) ?? next(root())); ) {
      pressed.add(key(button));
      place = `${here} > ${labelOf(button)}`;
      const before = [...all("dialog[open]"), ...visible(POPUPS)];
      button.click();
      await settle();
      const isFresh = (element) => !before.includes(element);
      for (const popup of visible(POPUPS).filter(isFresh)) await check(popup);
      for (const dialog of all("dialog[open]").filter(isFresh).reverse()) await visitDialog(dialog);
      for (const part of [root(), ...all(".toasts")].filter(Boolean)) checkWords(part);
      discover(location.hash);
      if (location.hash.split("?")[0] !== address.split("?")[0]) await goTo(address);
    }
    place = here;
  }

  /** Empty, a form meets the browser's checks. With a space in each box that it needs, it meets the server's. */
  async function submitEmpty(dialog) {
    const submit = dialog.querySelector("button[type=submit]");
    const boxes = visible(TYPED, dialog).filter((box) => !box.disabled && !box.readOnly);
    if (!submit || !boxes.length) return;
    const enter = (control, value) => {
      control.value = value;
      for (const name of ["input", "change"]) control.dispatchEvent(new Event(name, { bubbles: true }));
    };
    for (const blank of ["", " "]) {
      for (const box of boxes) enter(box, box.required ? blank : "");
      for (const list of blank ? all("select:invalid", dialog) : []) enter(list, list.options[1]?.value);
      mayWrite = boxes.some((box) => box.required);
      submit.click();
      const complaint = dialog.querySelector(":is(input, select, textarea):invalid")?.validationMessage;
      await settle();
      mayWrite = false;
      if (!dialog.open) return;
      const alerts = visible("[role=alert]", dialog);
      for (const alert of alerts) await check(alert);
      for (const refusal of [complaint, ...alerts.map(labelOf)].filter(Boolean)) {
        checkText(refusal);
        met.refusals.push(`${place}: ${refusal}`);
      }
    }
  }

  async function visitDialog(dialog) {
    met.dialogs.push(place);
    await check(dialog);
    await pressEach(() => dialog.open && dialog, "dialog");
    if (dialog.open) await submitEmpty(dialog);
    dialog.close();
    await settle();
  }

  async function visitPage(address) {
    place = address;
    met.pages.push(address);
    await goTo(address);
    const main = document.querySelector("main");
    await check(met.pages.length === 1 ? document : main);
    for (const link of all('a[href^="#/"]')) discover(link.getAttribute("href"));
    await pressEach(() => main, address.split("/")[1]);
  }

  window.walk = {
    async everywhere() {
      await settle();
      discover(location.hash);
      for (const address of addresses.values()) await visitPage(address);
      await pressEach(() => document.querySelector(".sidebar"), "sidebar");
    },
    /** For what no button leads to. */
    async here(name) {
      place = name;
      await settle();
      const dialog = all("dialog[open]").at(-1);
      await (dialog ? visitDialog(dialog) : check(document));
    },
    report: () => ({
      ...met,
      ...Object.fromEntries(Object.entries(findings).map(([kind, found]) => [kind, [...found].map(([what, where]) => `${what} — at ${decodeURI(where.replace(/%(?![0-9A-F]{2})/g, "%25"))}`)])),
    }),
  };
};
