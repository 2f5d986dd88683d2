// The address's fragment: #/objects/deals/fields?search=x

/** @returns {{name: string, path: string[], query: URLSearchParams}} The page's name, and what follows it. */
export function currentAddress() {
  const [, address, search] = /** @type {string[]} */ (location.hash.slice(2).match(/^([^?]*)(.*)$/s));
  const [name, ...path] = address.split("/");
  return { name, path, query: new URLSearchParams(search) };
}

let onScreen = location.hash;

/** Call this as the present address's page is opened. */
export function arrive() {
  onScreen = location.hash;
}

/** A link changes the address at once, and `hashchange` follows later. In between, the old page is still running. */
export const isLeaving = () => location.hash !== onScreen;

/**
 * Rewrite the present entry of the browser's history, unless it is already the next page's.
 * @param {string} address
 * @param {unknown} [state]
 */
export function rewriteAddress(address, state = history.state) {
  if (isLeaving()) return;
  history.replaceState(state, "", address);
  arrive();
}

/**
 * Keep something with the present entry of the browser's history, for when Back or a reload returns to it.
 * @param {string} key
 * @param {unknown} value
 */
export function remember(key, value) {
  if (JSON.stringify(remembered(key)) !== JSON.stringify(value))
    rewriteAddress(location.href, { ...history.state, [key]: value });
}

/** @param {string} key */
export const remembered = (key) => history.state?.[key];
