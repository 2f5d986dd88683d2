// The controls for one write of a card: those of the form for its tool, or else those that its schema gives.

import { callsControl } from "../agents/automation-actions.js";
import { isBuiltIn } from "../chat/words.js";
import { get, tool } from "../lib/api.js";
import { t } from "../lib/i18n.js";
import { argumentsPart } from "./arguments.js";
import { fieldChangesPart, NO_SCHEMA, newFieldPart, newObjectPart } from "./field.js";
import { optionsPart } from "./options.js";
import { asRow, conditionsControl, findNamed, nameChoice, rowList, select } from "./parts.js";
import { memberControl, recordControl, recordsControl, scopeOf, valuesControl } from "./records.js";
import { relationPart } from "./relation.js";

/**
 * @typedef {import("./parts.js").Arguments} Arguments
 * @typedef {import("./parts.js").Control} Control
 * @typedef {import("./parts.js").Part} Part
 * @typedef {import("./records.js").Scope} Scope
 * @typedef {import("./arguments.js").Slot} Slot
 * @typedef {{tool: string, args: Arguments}} Write
 * @typedef {{objects: string[], scopeFor: (object?: string) => Scope, automation?: Arguments}} Known
 */

/** The arguments that say what a write is about. To change one is to ask for another write. */
export const FIXED = new Set(["object", "record", "file", "change", "expected"]);

/** @type {{name: string, input_schema: Arguments}[] | undefined} */
let tools;

/** @param {string} name */
async function inputSchema(name) {
  tools ??= (await get("/tools")).items;
  return tools?.find((one) => one.name === name)?.input_schema ?? {};
}

/**
 * The objects that the card's writes create.
 * @param {Write[]} writes
 * @returns {{name: string, fields: any[]}[]}
 */
const plannedObjects = (writes) =>
  writes.flatMap(({ tool: name, args }) => {
    if (name === "build_workspace") return args.objects ?? [];
    return name === "create_object" && args.fields ? [args] : [];
  });

/**
 * An object as it will be once the card's other writes have made it, or added fields to it.
 * @param {string} object
 * @param {Write[]} others
 * @param {{name: string, fields: any[]}} [planned]
 * @returns {Promise<Scope>}
 */
async function scopeAfter(object, others, planned) {
  const blank = { object, schema: NO_SCHEMA, columns: [] };
  const scope = planned ? blank : await scopeOf(object).catch(() => blank);
  const added = others.filter((write) => write.tool === "create_field" && write.args.object === object);
  const fields = [...(planned?.fields ?? []), ...added.map(({ args }) => args)];
  const schema = { ...scope.schema, fields: [...scope.schema.fields, ...fields] };
  return { object: scope.object, schema, columns: [...scope.columns, ...fields] };
}

/**
 * Load what the controls must know of the workspace.
 * @param {Write} write
 * @param {Write[]} others
 * @returns {Promise<Known>}
 */
async function knownTo(write, others) {
  const { args } = write;
  const planned = plannedObjects([write, ...others]);
  /** @type {[{items: {name: string, slug: string}[]}, {automations: Arguments[]} | false]} */
  const [{ items }, listed] = await Promise.all([
    get("/objects"),
    write.tool === "update_automation" && tool("list_automations"),
  ]);
  const automation = listed ? findNamed(/** @type {any[]} */ (listed.automations), args.automation) : undefined;
  const inner = isBuiltIn(write.tool) ? [...(args.views ?? []), args.calls?.[0]?.args] : [];
  const named = [args, automation, ...inner].flatMap((one) => [one?.object, one?.action_target_object]);
  const objects = [...new Set(named)].filter((name) => typeof name === "string");
  // An import names an object that it will make.
  const isKnown = (/** @type {string} */ name) => write.tool !== "import_records" || findNamed(items, name);
  const loads = objects.filter(isKnown).map(async (name) => {
    const scope = await scopeAfter(name, others, findNamed(planned, name));
    return /** @type {[string, Scope]} */ ([name, scope]);
  });
  const scopes = new Map(await Promise.all(loads));
  return {
    objects: [...items, ...planned].map(({ name }) => name),
    scopeFor: (object = "") => scopes.get(object) ?? { object, schema: NO_SCHEMA, columns: [] },
    automation,
  };
}

/**
 * Null if there are no names to choose from, and the value must be typed.
 * @param {Slot} slot
 * @param {{name: string}[]} things
 * @returns {Control | null}
 */
function oneName({ label, shape, value, required }, things) {
  if (shape.type !== "string" || !things.length) return null;
  const names = things.map(({ name }) => name);
  const list = nameChoice(names, findNamed(things, value)?.name ?? value, label);
  if (!required) {
    list.prepend(...select([["", "—"]], "", label).options);
    if (!value) list.value = "";
  }
  return [list, () => list.value || null];
}

/**
 * @param {Slot} slot
 * @param {(given?: Arguments) => Part} build
 * @param {string} addLabel
 * @returns {Control}
 */
function partList({ label, value }, build, addLabel) {
  const [element, read] = rowList(label, value ?? [], (given) => asRow(build(given)), { boxed: true, addLabel });
  return [element, read];
}

/**
 * The control for an argument of a built-in tool, where its name says more than its schema.
 * @param {Write} write
 * @param {Known} known
 * @param {Slot} slot
 * @returns {Control | null | undefined}
 */
function builtInControl({ tool: name, args }, { objects, scopeFor, automation }, slot) {
  const { key, label, value, shape } = slot;
  const scope = scopeFor(slot.siblings.object ?? args.object ?? automation?.object);
  const { fields, relations } = scope.schema;
  const far = findNamed(relations, args.relation);
  switch (key) {
    case "values":
      return valuesControl(label, scope, value);
    case "owner":
    case "approver":
    case "recipients":
      return shape.type === "string" ? memberControl(label, value) : null;
    case "keep":
      return recordControl(label, scope, value);
    case "records":
    case "merge":
      return recordsControl(label, scope, value);
    case "add":
    case "remove":
      return name === "link_records" && far ? recordsControl(label, far, value) : null;
    case "field":
    case "group_by":
    case "columns":
    case "order":
      return name === "update_field_options" ? null : oneName(slot, scope.columns);
    case "match_on":
      return oneName(slot, fields);
    case "relation":
      return oneName(slot, relations);
    case "action_target_object":
      return oneName(
        slot,
        objects.map((object) => ({ name: object })),
      );
    case "objects":
      return partList(slot, newObjectPart, t("Add an object"));
    case "relations":
      return partList(slot, (given) => relationPart(objects, given), t("Add a relation"));
    case "calls":
      return callsControl({ ...scopeFor(value[0].args.object), watched: scope.object || null }, value);
  }
}

/**
 * Settings that this write could not use: a schedule's beside a trigger's, and a goal beside fixed calls.
 * @param {Write} write
 * @param {Known} known
 */
function unusable({ tool: name, args }, { automation }) {
  if (!name.endsWith("_automation")) return [];
  const timing = (args.object ?? automation?.object) ? ["schedule", "time_zone"] : ["event", "filters", "match"];
  return [...timing, ...(args.calls ? ["goal", "action_target_object"] : ["calls"])];
}

/**
 * The form's own part, for a tool that has one.
 * @param {Write} write
 * @param {Known} known
 * @returns {Part | undefined}
 */
function formPart({ tool: name, args }, known) {
  const { schema } = known.scopeFor(args.object);
  const field = findNamed([...schema.fields, ...schema.inactive_fields], args.field);
  /** @type {(kept: Arguments, part: Part) => Part} */
  const over = (kept, { content, read }) => ({ content, read: () => ({ ...kept, ...read() }) });
  if (name === "create_object") return newObjectPart(args);
  if (name === "create_relation") return relationPart(known.objects, args);
  if (name === "create_field") return over({ object: args.object }, newFieldPart(schema, args));
  if (name === "update_field" && field) return over(args, fieldChangesPart(schema, field, args));
  if (name === "update_field_options" && field?.options) {
    return over({ object: args.object, field: args.field }, optionsPart(field.options, args));
  }
}

/**
 * @param {Write} write
 * @param {Write[]} others The rest of its card.
 * @returns {Promise<Part>}
 */
export async function writePart(write, others) {
  const [schema, known] = await Promise.all([inputSchema(write.tool), knownTo(write, others)]);
  const hidden = unusable(write, known);
  /** @type {import("./arguments.js").Editor} */
  const editor = {
    definitions: schema.$defs ?? {},
    // A row that the person adds has yet to say which object it is about.
    isFixed: (key, siblings) =>
      (FIXED.has(key) && (siblings === write.args || key in siblings)) || hidden.includes(key),
    special(slot) {
      if (slot.shape.items?.$ref !== "#/$defs/Filter")
        return isBuiltIn(write.tool) ? builtInControl(write, known, slot) : null;
      const { columns } = known.scopeFor(slot.siblings.object ?? write.args.object ?? known.automation?.object);
      return conditionsControl(slot.label, columns, slot.value);
    },
  };
  return formPart(write, known) ?? argumentsPart(editor, schema, write.args);
}
