// What a table or a record's page can show of a record: its fields, its relations and the system's fields.

import { SYSTEM_NAMES } from "./values.js";

/**
 * @typedef {import("./pickers.js").Link} Link
 * @typedef {import("../lib/schema.js").Schema} Schema
 * @typedef {object} Column A relation has the type "link".
 * @property {string} name
 * @property {string} type
 * @property {string} [slug]
 * @property {string} [object] The far end of a link.
 * @property {boolean} [many]
 * @property {boolean} [required]
 * @property {boolean} [read_only]
 * @property {string} [computed]
 * @property {string} [written_by] Only a system field has it.
 * @property {unknown} [default]
 * @property {number | null} [width]
 * @typedef {object} Row A record, as `query_data` lists it.
 * @property {string} record
 * @property {string} owner
 * @property {Record<string, unknown>} values
 * @property {Record<string, Link[]>} links
 * @property {string[]} more_links
 * @typedef {{name: string, slug: string, levels: {create: string, update: string, delete: string}}} WorkspaceObject
 * @typedef {object} App
 * @property {WorkspaceObject[]} objects
 * @property {{name: string, permissions: string[]}} me
 * @property {(record: {object: WorkspaceObject, reference: string}) => void} askAbout
 */

/**
 * A field hides a system field of the same name.
 * @param {Schema} schema
 * @returns {Column[]}
 */
export function allColumns({ fields, relations, system_fields: system }) {
  const own = [...fields, ...relations.map((relation) => ({ ...relation, type: "link" }))];
  return [...own, ...system.filter(({ name }) => !own.some((column) => column.name === name))];
}

/** @type {(column: Column) => string} */
export const headingOf = ({ name, written_by: isSystem }) =>
  (isSystem && /** @type {Record<string, string>} */ (SYSTEM_NAMES)[name]) || name;

/** @type {(column: Column) => boolean} */
export const isOwner = ({ name, written_by: isSystem }) => Boolean(isSystem) && name === "Owner";

/** @type {(column: Column) => boolean} */
export const isSortable = ({ many }) => !many;

/** @type {(column: Column) => boolean} */
export const isWritable = (column) => isOwner(column) || !(column.written_by || column.read_only || column.computed);

/** @type {(column: Column, row: Row) => unknown} */
export function valueIn(column, row) {
  if (column.type === "link") return row.links[column.name] ?? [];
  return isOwner(column) ? row.owner : (row.values[column.name] ?? null);
}

/** @type {(schema: Schema, row: Pick<Row, "record" | "values">) => string} */
export const titleOf = (schema, row) => String(row.values[schema.fields[0].name] ?? row.record);

/**
 * The console does not know who is in a team, so at that level the server decides.
 * @type {(app: App, level: string, row: Row) => boolean}
 */
export const reaches = (app, level, row) => level !== "none" && (level !== "own" || row.owner === app.me.name);

/** @type {(object: {slug: string}, reference: string) => string} */
export const recordAddress = ({ slug }, reference) => `#/objects/${slug}/records/${reference.slice(1)}`;
