// What an object's page shows, as its address holds it. A view's own address has no query. Once anything is changed,
// the query describes all of it, so that the records can be asked for before the view is known.

import { rewriteAddress } from "../lib/address.js";

/**
 * @typedef {import("../approvals/conditions.js").Filter} Filter
 * @typedef {{field: string, direction: string}} Sort
 * @typedef {{filters: Filter[], match: string, sort: Sort[], columns: string[]}} Shape No columns means the usual ones.
 * @typedef {{name: string, slug?: string, options?: string[]}} Named
 * @typedef {{search: string, shape: Shape | null}} Address With no shape, the view's own applies.
 */

/** @type {Shape} */
export const PLAIN = { filters: [], match: "all", sort: [], columns: [] };

/** @type {Map<string, string>} */
const lastShown = new Map();

/** The object's page as it was last seen. @param {{slug: string}} object */
export const listAddress = ({ slug }) => lastShown.get(slug) ?? `#/objects/${slug}`;

/** @type {(object: {slug: string}, name?: string, search?: string) => string} */
export function viewAddress({ slug }, name, search) {
  const query = search ? `?${new URLSearchParams({ q: search })}` : "";
  return `#/objects/${slug}${name ? `/views/${encodeURIComponent(name)}` : ""}${query}`;
}

/**
 * An address can be cut short or edited by hand, so only the items that fit are kept.
 * @param {string | null} text
 * @param {(item: any) => boolean} fits
 */
function listIn(text, fits) {
  try {
    return JSON.parse(text ?? "[]").filter(fits);
  } catch {
    return [];
  }
}

/** @type {(query: URLSearchParams) => Address} */
export function readAddress(query) {
  const isText = (/** @type {unknown} */ item) => typeof item === "string";
  const shape = {
    filters: listIn(query.get("filters"), (item) => isText(item?.field) && isText(item.op)),
    match: query.get("match") === "any" ? "any" : "all",
    sort: listIn(query.get("sort"), (item) => isText(item?.field) && ["asc", "desc"].includes(item.direction)),
    columns: listIn(query.get("columns"), isText),
  };
  return {
    search: query.get("q")?.trim() ?? "",
    shape: Object.keys(PLAIN).some((key) => query.has(key)) ? shape : null,
  };
}

/** @type {(shape: Shape) => string} */
const textOf = ({ filters, match, sort, columns }) =>
  JSON.stringify([
    filters.map(({ field, op, value }) => [field, op, value]),
    filters.length > 1 && match,
    sort.map(({ field, direction }) => [field, direction]),
    columns,
  ]);

/** @type {(one: Shape, other: Shape) => boolean} */
export const isSameShape = (one, other) => textOf(one) === textOf(other);

/** @type {(view?: Shape) => Shape} */
export const shapeOf = ({ filters, match, sort, columns } = PLAIN) => ({ filters, match, sort, columns });

/**
 * It replaces the present entry of the history, so that Back leaves the page and does not undo each keystroke.
 * @type {(object: {slug: string}, viewName: string | undefined, address: Address) => void}
 */
export function writeAddress(object, viewName, { search, shape }) {
  const query = new URLSearchParams();
  if (shape) {
    for (const [key, value] of Object.entries(shape)) {
      if (Array.isArray(value) && value.length) query.set(key, JSON.stringify(value));
    }
    if (shape.match === "any" || !query.size) query.set("match", shape.match);
  }
  if (search) query.set("q", search);
  const address = viewAddress(object, viewName) + (query.size ? `?${query}` : "");
  lastShown.set(object.slug, address);
  if (address !== location.hash) rewriteAddress(address);
}

/**
 * The arguments by which `query_data` and an export find the records that the address shows.
 * @type {(object: {slug: string}, viewName: string | undefined, address: Address) => object}
 */
export function selectionOf({ slug }, viewName, { search, shape }) {
  const chosen = shape ? { filters: shape.filters, match: shape.match, sort: shape.sort } : { view: viewName };
  return { object: slug, search: search || null, ...chosen };
}

/**
 * Options and views have no id here, so a name that is gone is taken to have become the new one in its place.
 * @type {(name: string, was: string[], now: string[]) => string | undefined}
 */
export function successor(name, was, now) {
  const inItsPlace = now[was.indexOf(name)];
  return was.length === now.length && !now.includes(name) && !was.includes(inItsPlace) ? inItsPlace : undefined;
}

/**
 * The shape after a change of structure. It follows a renamed field or option, and drops a column or a sort that is gone. A filter
 * stays, because without it the wrong records would be shown.
 * @param {Shape} shape
 * @param {Named[]} before
 * @param {Named[]} after
 * @returns {Shape}
 */
export function followed(shape, before, after) {
  const renamed = (/** @type {string} */ name) => {
    const slug = before.find((column) => column.name === name)?.slug;
    return after.find((column) => slug && column.slug === slug)?.name ?? name;
  };
  const exists = (/** @type {string} */ name) => after.some((column) => column.name === name);
  const followedFilter = (/** @type {Filter} */ filter) => {
    const field = renamed(filter.field);
    const was = before.find(({ name }) => name === filter.field)?.options ?? [];
    const now = after.find(({ name }) => name === field)?.options ?? [];
    const option = (/** @type {any} */ name) => successor(name, was, now) ?? name;
    return { ...filter, field, value: Array.isArray(filter.value) ? filter.value.map(option) : option(filter.value) };
  };
  return {
    ...shape,
    filters: shape.filters.map(followedFilter),
    sort: shape.sort.map((sort) => ({ ...sort, field: renamed(sort.field) })).filter(({ field }) => exists(field)),
    columns: shape.columns.map(renamed).filter(exists),
  };
}
