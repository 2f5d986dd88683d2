// The address's fragment: #/objects/deals/fields?search=x

/** @returns {{name: string, path: string[], query: URLSearchParams}} The page's name, and what follows it. */
export function currentAddress() {
  const [, address, search] = /** @type {string[]} */ (location.hash.slice(2).match(/^([^?]*)(.*)$/s));
  const [name, ...path] = address.split("/");
  return { name, path, query: new URLSearchParams(search) };
}
