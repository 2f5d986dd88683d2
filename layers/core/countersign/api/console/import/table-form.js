// The controls for one file or sheet: its object, where each column goes, and how it is read.

import { argumentName } from "../chat/words.js";
import { asChoice, choice, tickBox } from "../lib/controls.js";
import { h, userText } from "../lib/dom.js";
import { t, tn } from "../lib/i18n.js";
import { iconButton, labelled, listTable } from "../lib/ui.js";
import { SYSTEM_NAMES, TYPE_NAMES } from "../workspace/values.js";
import { farObject, fieldNames, sameName } from "./plan.js";

/**
 * @typedef {import("./plan.js").Plan} Plan
 * @typedef {import("./plan.js").Place} Place
 * @typedef {import("../lib/controls.js").Choice} Choice
 * @typedef {{plans: Plan[], schemas: Map<string, import("./plan.js").Schema>, objects: string[],
 *   members: Choice[], permissions: string[], changed: () => void, reread: () => void}} Wizard
 */

/** What decides how a file is parsed. A change here has it read again.
 * @param {Record<string, any>} args
 * @param {() => void} reread */
export function readingControls(args, reread) {
  /** @type {(key: string) => (value: string) => void} */
  const set = (key) => (value) => {
    args[key] = value || undefined;
    reread();
  };
  /** @type {Choice[]} */
  const encodings = [["", "Unicode"], asChoice("windows-1256"), asChoice("windows-1252")];
  const row = h("input", { type: "number", min: 1, value: args.header_row });
  row.onchange = () => set("header_row")(row.value);
  return [
    labelled(argumentName("encoding"), choice(encodings, args.encoding ?? "", set("encoding"))),
    labelled(argumentName("header_row"), row),
  ];
}

/**
 * @param {Wizard} wizard
 * @param {Plan} plan
 * @param {(() => void) | null} leaveOut
 */
export function tableForm(wizard, plan, leaveOut) {
  const { summary, args } = plan;
  /** @type {(key: string) => (value: string | boolean) => void} */
  const set = (key) => (value) => {
    args[key] = value || undefined;
    wizard.changed();
  };
  const object = h("input", { required: true, dir: "auto", value: args.object, list: "import-objects" });
  object.onchange = () => {
    args.object = object.value;
    wizard.reread();
  };
  /** @type {Choice[]} */
  const keys = [["", t("Add every row")], ...fieldNames(plan, ["field"]).map(asChoice)];
  if (plan.places.some(({ to }) => to === "#")) keys.push(["#", t("Record number")]);
  const has = (/** @type {Place["kind"]} */ kind) => plan.places.some((place) => place.kind === kind);
  return h(
    "section.import-table.stack",
    { "aria-label": summary.name },
    h(
      "header",
      null,
      h("h3", null, userText(summary.name)),
      h("span.muted", null, tn("{count} row", "{count} rows", summary.rows)),
      leaveOut && iconButton("close", t("Leave out {name}", { name: summary.name }), leaveOut),
    ),
    h(
      ".columns",
      null,
      labelled(t("Into the object"), object, summary.new_object && t("It is created from the columns.")),
      summary.new_object
        ? labelled(t("Records are named by"), choice(fieldNames(plan).map(asChoice), args.title, set("title")))
        : labelled(argumentName("match_on"), choice(keys, args.match_on ?? "", set("match_on"))),
    ),
    listTable(
      [t("Column"), t("First rows"), t("Goes to"), t("As")],
      plan.places.map((place) => columnRow(wizard, plan, place)),
    ),
    ownerControls(wizard, plan),
    has("field") &&
      wizard.permissions.includes("object.update") &&
      tickBox(argumentName("add_options"), args.add_options, set("add_options")),
    has("link") && tickBox(argumentName("add_linked"), args.add_linked, set("add_linked")),
    h(
      "details.import-options",
      { open: plan.summary.warnings.length > 0 },
      h("summary", null, t("How to read the file")),
      h(".columns", null, notationControls(args, set), readingControls(args, wizard.reread)),
    ),
  );
}

/**
 * @param {Record<string, any>} args
 * @param {(key: string) => (value: string) => void} set
 */
function notationControls(args, set) {
  /** @type {Record<string, Choice[]>} */
  const choices = {
    date_order: [
      ["dmy", t("Day first")],
      ["mdy", t("Month first")],
      ["ymd", t("Year first")],
    ],
    decimal_mark: [
      [".", "1,234.5"],
      [",", "1.234,5"],
    ],
  };
  const last = h("input", { type: "number", min: 1, value: args.last_row });
  last.onchange = () => set("last_row")(last.value);
  const region = h("input", { dir: "ltr", pattern: "[A-Za-z]{2}", value: args.phone_region ?? "" });
  region.onchange = () => set("phone_region")(region.value);
  return [
    Object.entries(choices).map(([key, options]) =>
      labelled(argumentName(key), choice([["", t("From the file")], ...options], args[key] ?? "", set(key))),
    ),
    labelled(argumentName("last_row"), last),
    labelled(argumentName("phone_region"), region, t("Two letters, such as US, for numbers with no country code.")),
  ];
}

/**
 * @param {Wizard} wizard
 * @param {Plan} plan
 * @param {Place} place
 */
function columnRow(wizard, plan, place) {
  const { column } = place;
  /** @param {Partial<Place>} changes */
  const change = (changes) => {
    Object.assign(place, changes);
    if (!fieldNames(plan).includes(plan.args.title)) plan.args.title = fieldNames(plan)[0];
    wizard.changed();
  };
  const moved = (/** @type {string} */ value) => {
    const [kind, to] = JSON.parse(value);
    // To name a date field's type is to have the column's dates fitted to it.
    const dated = plan.schema?.fields.find(({ name, type }) => name === to && type.startsWith("date"));
    change({ kind, to, by: "", type: kind === "field" ? (dated?.type ?? "") : column.type });
  };
  const names = { name: column.name };
  const detail = {
    new: () => choice(Object.entries(TYPE_NAMES), place.type, (type) => change({ type }), t("Type of {name}", names)),
    link: () => {
      const fields = linkFields(wizard, plan, place.to);
      if (farObject(plan, place.to) === place.to) place.by ||= fields[0]; // a new relation needs it said
      const options = fields.map((name) => /** @type {Choice} */ ([name, t("By {name}", { name })]));
      return choice(options, place.by || fields[0], (by) => change({ by }), t("Link {name} by", names));
    },
  }[/** @type {string} */ (place.kind)];
  const now = JSON.stringify([place.kind, place.to]);
  return [
    userText(column.name),
    h("span.samples.muted", null, column.samples.filter(Boolean).map(userText)),
    choice(destinations(wizard, plan, place), now, moved, t("Where {name} goes", names)),
    detail?.(),
  ];
}

/**
 * @param {Wizard} wizard
 * @param {Plan} plan
 * @param {Place} place
 */
function destinations({ plans, objects, permissions }, { schema, places }, place) {
  /** @type {(kind: Place["kind"], to: string, text?: string) => Choice} */
  const entry = (kind, to, text = to) => [JSON.stringify([kind, to]), text];
  const relations = schema?.relations ?? [];
  const taken = [...(schema?.fields ?? []), ...relations].map(({ name }) => name);
  const shared = places.filter(({ kind, to, column }) => kind === "new" && to !== column.name).map(({ to }) => to);
  const mayAdd = !schema || permissions.includes("object.update");
  const fresh = mayAdd ? [...new Set([place.column.name, ...shared, t("Name")])] : [];
  const others = permissions.includes("relation.update") ? [...objects, ...plans.map(({ args }) => args.object)] : [];
  const system = new Set(["Owner", "Created at", ...(place.kind === "system" ? [place.to] : [])]);
  return [
    entry("none", "", t("Leave out")),
    { label: t("Fields"), choices: (schema?.fields ?? []).map(({ name }) => entry("field", name)) },
    {
      label: t("New fields"),
      choices: fresh
        .filter((name) => !taken.some((other) => sameName(other, name)))
        .map((name) => entry("new", name, t("New: {name}", { name }))),
    },
    {
      label: t("Every record has"),
      choices: [...system].map((name) => entry("system", name, Object(SYSTEM_NAMES)[name] ?? t("Record number"))),
    },
    {
      label: t("Links"),
      choices: [...new Set([...relations.map(({ name }) => name), ...others])].map((name) =>
        entry("link", name, t("Link: {name}", { name })),
      ),
    },
  ];
}

/** The fields by which a cell can name a far record, the title first.
 * @param {Wizard} wizard
 * @param {Plan} plan
 * @param {string} to a relation, or an object */
function linkFields({ plans, schemas }, plan, to) {
  const far = farObject(plan, to);
  const existing = schemas.get(far)?.fields.map(({ name }) => name) ?? [];
  const arriving = plans.filter(({ args }) => args.object === far);
  const names = arriving.flatMap((plan) => [plan.args.title, ...fieldNames(plan, ["new"])]);
  return [...new Set([...existing, ...names.filter(Boolean)])];
}

/**
 * @param {Wizard} wizard
 * @param {Plan} plan
 */
function ownerControls({ members, changed }, { args, places }) {
  const written = Object.keys(args.owners);
  if (!written.length || !places.some(({ kind, to }) => kind === "system" && to === "Owner")) return null;
  const control = (/** @type {string} */ name) =>
    choice([["me", t("Me")], ...members], args.owners[name], (member) => {
      args.owners[name] = member;
      changed();
    });
  return h(
    "fieldset.stack",
    null,
    h("legend", null, t("These owners are not members. Who takes their records?")),
    h(
      ".columns",
      null,
      written.map((name) => labelled(userText(name), control(name))),
    ),
  );
}
