// An object's fields and relations. To a table or a control, a computed field has the type of its result.

import { tool } from "./api.js";

/**
 * @typedef {{field: string, op: string, value?: unknown}} Filter
 * @typedef {object} Field
 * @property {string} name
 * @property {string} slug
 * @property {string} type
 * @property {boolean} required
 * @property {boolean} unique
 * @property {string[]} [options]
 * @property {boolean} [read_only]
 * @property {string} [result_type]
 * @property {string} [computed] "formula" or "rollup"
 * @property {string} [computed_as]
 * @property {string} [relation]
 * @property {Filter[]} [filters]
 * @property {unknown} [default]
 * @property {string} [min]
 * @property {string} [max]
 * @property {Filter[]} [required_when]
 * @typedef {{name: string, object: string, many: boolean, required?: boolean}} Relation
 * @typedef {{name: string, type: string}} SystemField
 * @typedef {{fields: Field[], inactive_fields: Field[], relations: Relation[], system_fields: SystemField[]}} Schema
 */

/** @param {Field} field */
const byResult = (field) => (field.result_type ? { ...field, type: field.result_type, computed: field.type } : field);

/**
 * @param {string} object
 * @returns {Promise<Schema>}
 */
export async function schemaOf(object) {
  const schema = await tool("get_object_fields", { object });
  return { ...schema, fields: schema.fields.map(byResult), inactive_fields: schema.inactive_fields.map(byResult) };
}
