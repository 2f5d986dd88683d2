// The address's fragment: #/objects/deals/fields?search=x

/** @returns {{name: string, path: string[], query: URLSearchParams}} The page's name, and what follows it. */
export function currentAddress() {
  const [, address, search] = /** @type {string[]} */ (location.hash.slice(2).match(/^([^?]*)(.*)$/s));
  const [name, ...path] = address.split("/");
  return { name, path, query: new URLSearchParams(search) };
}

/**
 * Keep something with the present entry of the browser's history, for when Back or a reload returns to it.
 * @param {string} key
 * @param {unknown} value
 */
export function remember(key, value) {
  if (JSON.stringify(remembered(key)) !== JSON.stringify(value))
    history.replaceState({ ...history.state, [key]: value }, "");
}

/** @param {string} key */
export const remembered = (key) => history.state?.[key];
