// What the server has written into the page, so that it need not be asked for.

/**
 * @param {string} name
 * @returns {any} Null if the page does not have it.
 */
export const pageData = (name) => JSON.parse(document.getElementById(`data-${name}`)?.textContent ?? "null");
