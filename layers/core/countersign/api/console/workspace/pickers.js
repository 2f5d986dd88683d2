// Controls that choose members or linked records, by searching for them.

import { tool } from "../lib/api.js";
import { combobox } from "../lib/combobox.js";
import { fill, h, userText } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { iconButton } from "../lib/ui.js";

const OFFERED = 20;
const REFERENCE = /^#\d+$/;
const ROOM_PX = 240;

/**
 * @typedef {{value: string, label: string, hint?: string | null}} Choice `value` is what a tool is given.
 * @typedef {{record: string, title: string}} Link
 * @typedef {{name: string, email: string | null, active: boolean}} Member
 * @typedef {object} Pickable
 * @property {string} type "member" or "link"
 * @property {string} [object] The object whose records a link chooses from.
 * @property {boolean} [many]
 * @property {boolean} [in_condition] Then "me" and suspended members are offered too.
 */

/** @type {WeakMap<Element, () => string[]>} */
const labels = new WeakMap();

/** What a picker's choices are called on screen. @param {Element} control */
export const pickedLabels = (control) => labels.get(control)?.();

/** @type {(link: Link) => Choice} */
const linkChoice = ({ record, title }) => ({ value: record, label: title, hint: record });

/** @type {(object: string | undefined, query: string, limit: number) => Promise<Link[]>} */
const searched = async (object, query, limit) => (await tool("search_records", { object, query, limit })).records;

/**
 * The title of the record that "#42" names. Anything else, and a record that cannot be read, stays as it is.
 * @param {string | undefined} object
 * @param {string} name
 */
export async function titleFor(object, name) {
  const found = REFERENCE.test(name) ? await searched(object, name, 1).catch(() => []) : [];
  return found.find(({ record }) => record === name)?.title ?? name;
}

/** @type {(field: Pickable, text: string) => Promise<Choice[]>} */
async function findRecords({ object }, text) {
  if (text) return (await searched(object, text, OFFERED)).map(linkChoice);
  const sort = [{ field: "Updated at", direction: "desc" }];
  const { records } = await tool("query_data", { object, sort, limit: OFFERED, count_up_to: 1, usual_fields: "title" });
  return records.map((/** @type {{record: string, values: object}} */ { record, values }) =>
    linkChoice({ record, title: String(Object.values(values)[0] ?? record) }),
  );
}

/** @type {(field: Pickable, text: string) => Promise<Choice[]>} */
async function findMembers({ in_condition: inCondition }, text) {
  /** @type {{members: Member[]}} */
  const { members } = await tool("list_members", { search: text });
  const me = { value: "me", label: t("Me") };
  const offered = members.filter(({ active }) => active || inCondition).slice(0, OFFERED);
  // An email tells namesakes apart, of whom a search by email finds only one.
  const needsEmail = (/** @type {string} */ name) =>
    !name.toLowerCase().includes(text.toLowerCase()) || members.filter((other) => other.name === name).length > 1;
  return [
    ...(inCondition && me.label.toLowerCase().startsWith(text.toLowerCase()) ? [me] : []),
    ...offered.map(({ name, email }) => ({ value: (needsEmail(name) && email) || name, label: name, hint: email })),
  ];
}

/**
 * Float the list by its box, in the top layer, where no table or dialog clips it.
 * @param {HTMLElement} panel
 * @param {HTMLElement} anchor
 */
function place(panel, anchor) {
  const { left, top, bottom, width } = anchor.getBoundingClientRect();
  const size = Math.min(Math.max(width, ROOM_PX), innerWidth - 16);
  const start = anchor.matches(":dir(rtl)") ? left + width - size : left;
  const isAbove = innerHeight - bottom < ROOM_PX && top > innerHeight - bottom;
  Object.assign(panel.style, {
    width: `${size}px`,
    left: `${Math.max(8, Math.min(start, innerWidth - size - 8))}px`,
    top: isAbove ? "auto" : `${bottom + 4}px`,
    bottom: isAbove ? `${innerHeight - top + 4}px` : "auto",
  });
}

/** @param {HTMLElement} anchor */
function floatingBy(anchor) {
  let following = new AbortController();
  return (/** @type {HTMLElement} */ panel, /** @type {boolean} */ isOpen) => {
    following.abort();
    if (!panel.isConnected) return;
    panel.togglePopover(isOpen);
    if (!isOpen) return;
    following = new AbortController();
    addEventListener("scroll", () => place(panel, anchor), { capture: true, signal: following.signal });
    place(panel, anchor);
  };
}

/**
 * Let callers treat the picker as they would its text box.
 * @param {HTMLElement} element
 * @param {HTMLInputElement} input
 */
function standFor(element, input) {
  for (const name of ["ariaLabel", "ariaInvalid", "placeholder", "readOnly", "disabled"]) {
    Object.defineProperty(element, name, {
      get: () => Reflect.get(input, name),
      set: (value) => Reflect.set(input, name, value),
    });
  }
  element.focus = (options) => input.focus(options);
}

/**
 * A picker, and a function that reads it: a member's name or a record's "#42", or a list of them if `many`. Text that
 * was typed and not picked is read as a name too, which the server finds or refuses.
 * @param {Pickable} field
 * @param {string | Link | (string | Link)[] | null} [value]
 * @returns {[HTMLElement, () => string | string[] | null]}
 */
export function picker(field, value) {
  const isMember = field.type === "member";
  /** @type {Choice[]} */
  let chosen = [value ?? []]
    .flat()
    .map((one) =>
      typeof one === "object" ? linkChoice(one) : { value: one, label: isMember && one === "me" ? t("Me") : `${one}` },
    );
  let required = false;
  const chips = h(".marks");
  const element = h(".picker");
  const isChosen = (/** @type {Choice} */ choice) => chosen.some((other) => other.value === choice.value);
  const { input, panel, close } = combobox({
    find: async (text) =>
      (await (isMember ? findMembers : findRecords)(field, text)).filter((one) => !(field.many && isChosen(one))),
    show: (/** @type {Choice} */ { label, hint }) => [userText(label), hint && h("bdi.muted", { dir: "ltr" }, hint)],
    onPick: (choice) => {
      input.value = "";
      choose(field.many ? [...chosen, choice] : [choice]);
      element.dispatchEvent(new Event("picked"));
    },
    onToggle: floatingBy(element),
  });

  /** @param {Choice} choice */
  function chip(choice) {
    const remove = () => {
      if (input.disabled || input.readOnly) return;
      input.focus(); // before its button goes, so that the focus never leaves the picker
      choose(chosen.filter((other) => other !== choice));
    };
    const button = iconButton("close", t("Remove {name}", { name: choice.label }), remove);
    return h("span.badge.chip", null, userText(choice.label), button);
  }

  function draw() {
    if (field.many) fill(chips, chosen.map(chip));
    else if (chosen.length) input.value = chosen[0].label;
    input.required = required && !(field.many && chosen.length);
  }

  /** @param {Choice[]} choices */
  function choose(choices) {
    chosen = choices;
    draw();
    element.dispatchEvent(new Event("change", { bubbles: true }));
  }

  function current() {
    const text = input.value.trim();
    const typed = text ? [{ value: text, label: text }] : [];
    return field.many ? [...chosen, ...typed] : chosen.length ? chosen : typed;
  }

  input.placeholder = t("Search");
  input.addEventListener("blur", close);
  input.addEventListener("focus", () => field.many || input.select());
  input.addEventListener("input", () => field.many || chosen.pop());
  panel.popover = "manual";
  standFor(element, input);
  Object.defineProperty(element, "required", {
    get: () => required,
    set: (isRequired) => {
      required = isRequired;
      draw();
    },
  });
  labels.set(element, () => current().map(({ label }) => label));
  for (const choice of chosen.filter((one) => !isMember && !one.hint)) {
    titleFor(field.object, choice.value).then((label) => {
      choice.label = label;
      draw();
    });
  }
  draw();
  const read = () => {
    const values = current().map((choice) => choice.value);
    return values.length ? (field.many ? values : values[0]) : null;
  };
  return [fill(element, input, chips, panel), read];
}
