import { showCardsTo } from "./approvals/signatures.js";
import { currentAddress } from "./lib/address.js";
import { events, get, store } from "./lib/api.js";
import { offerUndoIf } from "./lib/changes.js";
import { h } from "./lib/dom.js";
import { wordFormChecks } from "./lib/faults.js";
import { language, languageTag, rightToLeft, t, useTimeZone } from "./lib/i18n.js";
import { Live } from "./lib/live.js";
import { pageData } from "./lib/page-data.js";
import { errorNote, load, toasts } from "./lib/ui.js";
import { shell } from "./shell.js";
import { forgetSession, signIn, signInScreen, signOut, tokenExpiry } from "./sign-in.js";

Object.assign(document.documentElement, { lang: languageTag(language), dir: rightToLeft ? "rtl" : "ltr" });
document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";

wordFormChecks();

const root = h(".root");
document.body.append(root, toasts);

let live;
load(root, async () => {
  const config = pageData("config") ?? (await get("/client-config"));
  await signIn(config, root);
  await (live ??= new Live(config, tokenExpiry)).ready();
  try {
    const { name, path } = currentAddress();
    await store.fill(async () => (await get("/first-screen", { object: name === "objects" ? path[0] : null })).answers);
    const [me, objects] = await Promise.all([get("/me"), get("/objects")]);
    events.addEventListener("signed-out", forgetSession, { once: true });
    useTimeZone(me.time_zone);
    showCardsTo(me);
    const app = Object.assign(new EventTarget(), { config, live, me, objects: objects.items, object: null });
    app.mayWriteRecords = () => app.objects.some(({ levels }) => [levels.create, levels.update, levels.delete].some((level) => level !== "none"));
    offerUndoIf(() => app.me.permissions.length > 0 || app.mayWriteRecords());
    return shell(app);
  } catch (error) {
    if (error.code === "token_expired") return forgetSession();
    if (![401, 403].includes(error.status)) throw error;
    live.stop();
    return signInScreen(errorNote(error), h("button", { onclick: () => signOut(config) }, t("Sign out")));
  }
});
