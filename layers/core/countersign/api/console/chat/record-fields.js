// A preview has bare values. With the object's fields, a card shows money and dates as the table does.

import { schemaOf } from "../lib/schema.js";
import { showValue } from "../workspace/values.js";

const RECORD_TOOLS = ["create_record", "update_record", "delete_record", "bulk_update_records"];
const DECIMAL = /^-?\d+(\.\d+)?$/;
const SHAPES = { currency: DECIMAL, percent: DECIMAL, date: /^\d{4}-\d\d-\d\d$/, datetime: /^\d{4}-\d\d-\d\dT[\d:]{8}(Z|[+-]\d\d:\d\d)$/ };

const reads = Object.create(null); // those under way, which the cards of a full inbox share

/** For each write, a promise of its object's fields. None if the card does more than write records, since it may
 * then change those very fields. */
export function fieldsOf(writes) {
  const onlyRecords = writes.every((write) => RECORD_TOOLS.includes(write.tool));
  const read = (object) => schemaOf(object).then(({ fields }) => fields, () => []).finally(() => delete reads[object]);
  return writes.map(({ object_slug: slug }) => (onlyRecords && slug ? (reads[slug] ??= read(slug)) : Promise.resolve([])));
}

/** A bulk write names its rows "<record>: <field>". */
export const formatWith = (fields) => (name, value) => {
  const [field, ...others] = fields.filter((one) => name === one.name || name.endsWith(`: ${one.name}`));
  return field && !others.length && SHAPES[field.type]?.test(value) ? showValue(field, value) : null;
};
