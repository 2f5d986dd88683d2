// The controls of a relation, and the forms that make and change one.

import { tool } from "../lib/api.js";
import { fill, h, userText } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { previewedForm } from "../lib/previewed.js";
import { labelled } from "../lib/ui.js";
import { changesOf, flag, nameChoice, nameInput, select, withoutNulls } from "./parts.js";
import { CHOICES } from "./words.js";

/** @typedef {import("./parts.js").Arguments} Arguments */

/**
 * @param {string} from
 * @param {string} to
 * @param {boolean} many
 */
const reach = (from, to, many) =>
  many
    ? t("A record of {from} links to any number in {to}.", { from, to })
    : t("A record of {from} links to one in {to}.", { from, to });

/**
 * Reads as the arguments of create_relation.
 * @param {string[]} objects
 * @param {Arguments} [given]
 * @param {boolean} [exists] Its two objects cannot change then.
 * @returns {import("./parts.js").Part}
 */
export function relationPart(objects, given = {}, exists = false) {
  const source = nameChoice(objects, given.source_object, t("From"));
  const target = nameChoice(objects, given.target_object ?? objects.find((name) => name !== source.value), t("To"));
  const kind = select(Object.entries(CHOICES.cardinality), given.cardinality ?? "many_to_one", t("Kind of relation"));
  const [name, inverse] = [given.name, given.inverse_name].map((value) => nameInput(value, { required: exists }));
  const [requiredLabel, required] = flag(t("Every record needs a link"), given.required);
  const [passesLabel, passes] = flag(t("Whoever reads the one record may read its many"), given.passes_access);
  const [meaning, nameTitle, inverseTitle] = [h("span"), h("span"), h("span")];

  function draw() {
    const [from, to] = [source.value, target.value];
    const [near, far] = kind.value.split("_to_");
    fill(meaning, reach(from, to, far === "many"), " ", reach(to, from, near === "many"));
    fill(nameTitle, t("Its name in {object}", { object: from }));
    fill(inverseTitle, from === to ? t("Inverse name") : t("Its name in {object}", { object: to }));
    passesLabel.hidden = near === far;
  }

  for (const control of [source, target, kind]) control.addEventListener("change", draw);
  draw();
  return {
    content: [
      !exists && h(".form-pair", null, labelled(t("From"), source), labelled(t("To"), target)),
      labelled(t("Kind of relation"), kind, meaning),
      h(".form-pair", null, labelled(nameTitle, name), labelled(inverseTitle, inverse)),
      requiredLabel,
      passesLabel,
    ],
    read: () =>
      withoutNulls({
        source_object: source.value,
        target_object: target.value,
        cardinality: kind.value,
        name: name.value || null,
        inverse_name: inverse.value || null,
        required: required.checked,
        passes_access: passes.checked && !passesLabel.hidden,
      }),
  };
}

/**
 * @param {{objects: {name: string}[]}} app
 * @param {string} [from]
 */
export function newRelationForm(app, from) {
  const objects = app.objects.map(({ name }) => name);
  previewedForm(t("New relation"), "create_relation", relationPart(objects, { source_object: from }));
}

/**
 * @param {string} object
 * @param {string} name The relation's, as that object has it.
 */
export async function relationForm(object, name) {
  /** @type {{relations: Arguments[]}} */
  const { relations } = await tool("list_relations", { object });
  const found = relations.find((relation) => relation.name === name);
  if (!found) throw new Error(t("This relation has been renamed or deleted."));
  const part = relationPart([], { ...found, source_object: found.object, target_object: found.related_object }, true);
  const changes = { content: part.content, read: changesOf(part.read) };
  previewedForm(userText(name), "update_relation", changes, { target: { object, relation: name } });
}
