// Where each column of a table goes, in the wizard's form and as the arguments of import_records.

/**
 * @typedef {{name: string, type: string, samples: string[]}} Column
 * @typedef {{name: string, rows: number, new_object: boolean, columns: Column[], unknown_owners: string[],
 *   warnings: string[]}} Summary
 * @typedef {{fields: {name: string, type: string}[], relations: {name: string, object: string}[]}} Schema
 * @typedef {{column: Column, kind: "none" | "field" | "new" | "system" | "link", to: string, type: string,
 *   by: string}} Place
 * @typedef {{summary: Summary, schema: Schema | null, places: Place[], args: Record<string, any>}} Plan
 */

const SYSTEM = ["Owner", "Created at", "Created by", "Updated by", "Updated at", "#"];

/** @type {(first: string, second: string) => boolean} */
export const sameName = (first, second) => first.localeCompare(second, undefined, { sensitivity: "base" }) === 0;

/**
 * @param {Summary} summary
 * @param {Record<string, any>} suggested
 * @param {Schema | null} schema
 * @param {string[]} objects the names of those that exist, and of those that this import makes
 * @returns {Plan}
 */
export function planOf(summary, { mapping = {}, types = {}, join = {}, also: _, ...args }, schema, objects) {
  const [typeOf, targetOf] = [types, mapping].map((entries) => new Map(Object.entries(entries)));
  const places = summary.columns.map((column) => {
    const joined = Object.keys(join).find((name) => join[name].includes(column.name));
    const to = joined ?? (targetOf.has(column.name) ? targetOf.get(column.name) : column.name);
    const chosen = typeOf.get(joined ?? column.name);
    /** @type {(kind: Place["kind"], to: string, by?: string) => Place} */
    const place = (kind, to, by = "") => ({ column, kind, to, type: chosen ?? column.type, by });
    if (to === null) return place("none", "");
    const field = schema?.fields.find(({ name }) => sameName(name, to));
    if (field) return { ...place("field", field.name), type: chosen ?? "" };
    if (chosen) return place("new", to);
    if (SYSTEM.includes(to)) return place("system", to);
    const heads = [...(schema?.relations ?? []).map(({ name }) => name), ...objects];
    const head = heads.find((name) => sameName(name, to) || to.startsWith(`${name}.`));
    return head ? place("link", head, to.slice(head.length + 1)) : place("none", "");
  });
  const owners = Object.fromEntries(summary.unknown_owners.map((name) => [name, "me"]));
  const title = places.find(({ column }) => column.name === args.title)?.to ?? args.title;
  return { summary, schema, places, args: { ...args, owners, title } };
}

/** Columns that go to one field are joined, in the file's order.
 * @param {Plan} plan */
export function argumentsOf({ places, args }) {
  const [mapping, types, join] = [new Map(), new Map(), new Map()];
  let title;
  for (const place of places) {
    const { column, kind, to, by } = place;
    const isField = kind === "field" || kind === "new";
    const together = places.filter((other) => isField && other.kind === kind && other.to === to);
    const name = together.length > 1 ? to : column.name;
    if (together.length > 1) {
      join.set(
        to,
        together.map((other) => other.column.name),
      );
    } else mapping.set(name, kind === "none" ? null : by ? `${to}.${by}` : to);
    if (isField && place.type && !types.has(name)) types.set(name, place.type);
    if (kind === "new" && to === args.title) title = name;
  }
  const [mapped, typed, joined] = [mapping, types, join].map((entries) => Object.fromEntries(entries));
  return { ...args, title, mapping: mapped, types: typed, join: joined };
}

/** The names of the fields that the table fills.
 * @param {Plan} plan
 * @param {Place["kind"][]} kinds */
export const fieldNames = ({ places }, kinds = ["field", "new"]) => [
  ...new Set(places.filter(({ kind }) => kinds.includes(kind)).map(({ to }) => to)),
];

/** The object at the far end of a link.
 * @param {Plan} plan
 * @param {string} to a relation, or an object */
export const farObject = ({ schema }, to) => schema?.relations.find(({ name }) => name === to)?.object ?? to;
