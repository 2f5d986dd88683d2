// Deployed, the OIDC code flow with PKCE. On the dev stack, a choice of demo users. Tokens live only in this tab.

import { get, useTokens } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { t } from "./lib/i18n.js";
import { logo } from "./lib/icons.js";
import { actionButton, errorNote, languageSwitch } from "./lib/ui.js";

const RENEW_EARLY_MS = 60_000;
const REDIRECT_URI = `${location.origin}/`;
const HINTS = {
  admin: t("May do everything"),
  sales: t("Only their own records"),
  manager: t("Approves their team's discounts"),
  viewer: t("Only reads"),
  other_admin: t("A second, empty workspace"),
};

const stored = (key) => JSON.parse(sessionStorage.getItem(key));
let signedOut = false; // the page lives on until the next has loaded, and a renewal may still answer
const store = (key, value) => signedOut || sessionStorage.setItem(key, JSON.stringify(value));
const base64url = (bytes) => btoa(String.fromCharCode(...bytes)).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
const secret = () => base64url(crypto.getRandomValues(new Uint8Array(32)));

function withQuery(address, query) {
  const url = new URL(address);
  for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value);
  return url;
}

async function goToIssuer(oidc) {
  const [state, verifier] = [secret(), secret()];
  store("attempt", { state, verifier, page: location.hash });
  const challenge = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(verifier));
  location.assign(
    withQuery(oidc.authorization_endpoint, {
      response_type: "code",
      client_id: oidc.client_id,
      redirect_uri: REDIRECT_URI,
      scope: oidc.scope,
      state,
      code_challenge: base64url(new Uint8Array(challenge)),
      code_challenge_method: "S256",
    }),
  );
}

async function exchange(oidc, grant) {
  const body = new URLSearchParams({ client_id: oidc.client_id, ...grant });
  const response = await fetch(oidc.token_endpoint, { method: "POST", body });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error_description ?? answer.error);
  store("session", {
    token: answer[oidc.bearer],
    refreshToken: answer.refresh_token ?? grant.refresh_token,
    expiresAt: Date.now() + answer.expires_in * 1000,
  });
}

async function returnFromIssuer(oidc) {
  const answer = new URLSearchParams(location.search);
  if (!answer.has("code") && !answer.has("error")) return;
  const attempt = stored("attempt");
  sessionStorage.removeItem("attempt");
  history.replaceState(null, "", `/${attempt?.page ?? ""}`);
  if (!attempt || attempt.state !== answer.get("state")) {
    throw new Error(t("This sign-in was not started here. Try again."));
  }
  if (answer.has("error")) throw new Error(answer.get("error_description") ?? answer.get("error"));
  const proof = { code: answer.get("code"), code_verifier: attempt.verifier, redirect_uri: REDIRECT_URI };
  await exchange(oidc, { grant_type: "authorization_code", ...proof });
}

function tokenSource(oidc) {
  let renewal;
  return async () => {
    const { refreshToken, expiresAt } = stored("session") ?? {};
    if (refreshToken && expiresAt - Date.now() < RENEW_EARLY_MS) {
      // If this fails, the old token is sent, and the API's 401 leads back to the sign-in screen.
      renewal ??= exchange(oidc, { grant_type: "refresh_token", refresh_token: refreshToken }).catch(() => {});
      await renewal;
      renewal = null;
    }
    return signedOut ? new Promise(() => {}) : stored("session")?.token;
  };
}

async function demoUsers(onChosen) {
  const { items } = await get("/dev/users");
  const choice = ({ user, name, token }) =>
    h("button.demo-user", { onclick: () => onChosen(token) }, h("strong", null, name), h("small.muted", null, HINTS[user]));
  return [h("h2", null, t("Choose a demo user")), items.map(choice)];
}

export const signInScreen = (...content) =>
  h(
    "main.sign-in",
    null,
    h(
      ".panel",
      null,
      logo(),
      h("h1", null, "Countersign"),
      h("p.muted", null, t("What you approved is what runs, and it can be undone.")),
      content,
      languageSwitch(),
    ),
  );

/** Resolves once requests carry a token. Until then it shows the sign-in screen in `root`. */
export async function signIn({ oidc }, root) {
  const failure = oidc && (await returnFromIssuer(oidc).catch(errorNote));
  if (!stored("session")) {
    const { promise: chosen, resolve } = Promise.withResolvers();
    const button = oidc && actionButton("button.primary", t("Sign in"), () => goToIssuer(oidc));
    fill(root, signInScreen(failure, button || (await demoUsers(resolve))));
    store("session", { token: await chosen });
  }
  useTokens(tokenSource(oidc));
}

export const tokenExpiry = () => stored("session")?.expiresAt;

/** The token is no good any more. The open page and conversation are kept for the next sign-in. */
export function forgetSession() {
  sessionStorage.removeItem("session");
  location.reload();
}

export function signOut({ oidc }) {
  signedOut = true;
  sessionStorage.clear();
  // Cognito reads logout_uri, and other issuers the standard name.
  const back = { post_logout_redirect_uri: REDIRECT_URI, logout_uri: REDIRECT_URI };
  location.assign(oidc?.end_session_endpoint ? withQuery(oidc.end_session_endpoint, { client_id: oidc.client_id, ...back }) : "/");
}
