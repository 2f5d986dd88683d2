// Bad input in a person's words. The server names it for programs, by its path, and the browser in its own language.

import { argumentName } from "../chat/words.js";
import { t, tn } from "./i18n.js";

/** @typedef {{path: string, fault: string, limit?: number}} Input */

/** @type {Record<string, string>} The routes' inputs, where no tool has an argument of that name. */
const NAMES = {
  user: t("User id"),
  email: t("Email"),
  role: t("Role"),
  url: t("Address"),
  events: t("Events"),
  approvers: t("Approvers"),
  count: t("Signatures needed"),
  search: t("Search"),
};

/** @type {Record<string, (limit: number) => string>} By the server's name for the fault. */
const FAULTS = {
  missing: () => t("Fill this in."),
  string_too_short: (limit) =>
    limit > 1 ? tn("Use at least {count} character.", "Use at least {count} characters.", limit) : t("Fill this in."),
  string_too_long: (limit) => tn("Use at most {count} character.", "Use at most {count} characters.", limit),
  too_short: (limit) => t("Choose at least {limit}.", { limit }),
  too_long: (limit) => t("Choose at most {limit}.", { limit }),
  greater_than: (limit) => t("Enter more than {limit}.", { limit }),
  greater_than_equal: (limit) => t("Enter {limit} or more.", { limit }),
  less_than: (limit) => t("Enter less than {limit}.", { limit }),
  less_than_equal: (limit) => t("Enter {limit} or less.", { limit }),
  string_pattern_mismatch: () => t("This is blank, or has a character that it cannot have."),
};

/** @param {string} path Such as "body.fields.0.name". The last part that has a name for people stands for it. */
function nameOf(path) {
  const named = (/** @type {string} */ key) => (Object.hasOwn(NAMES, key) ? NAMES[key] : argumentName(key));
  const key = path.split(".").findLast((part) => typeof named(part) === "string" && named(part) !== part);
  return key && named(key);
}

/**
 * One of the product's own checks has its reason in the message, after the input's path.
 * @param {string} message
 * @param {Input[]} inputs
 * @param {number} index
 */
function ownReason(message, inputs, index) {
  const parts = inputs.length === 1 ? [message] : message.split(t("; "));
  const part = parts.length === inputs.length ? parts[index] : "";
  return part.includes(": ") ? part.slice(part.indexOf(": ") + 2) : null;
}

/**
 * @param {string} message
 * @param {Input[]} [inputs] An error's `details.inputs`.
 */
export function inPlainWords(message, inputs) {
  if (!inputs?.length) return message;
  const sentences = inputs.map(({ path, fault, limit }, index) => {
    const known = fault === "value_error" ? ownReason(message, inputs, index) : FAULTS[fault]?.(limit ?? 1);
    const [name, reason] = [nameOf(path), known ?? t("This is not valid.")];
    return name ? `${name}: ${reason}` : reason;
  });
  return [...new Set(sentences)].join(" ");
}

/** @param {HTMLInputElement} control */
function complaint({ validity, type, min, max, minLength, maxLength }) {
  if (validity.valueMissing) {
    return ["checkbox", "radio", "file", "select-one"].includes(type) ? t("Choose one.") : t("Fill this in.");
  }
  if (validity.rangeUnderflow) return t("Enter {limit} or more.", { limit: min });
  if (validity.rangeOverflow) return t("Enter {limit} or less.", { limit: max });
  if (validity.tooShort) return FAULTS.string_too_short(minLength);
  if (validity.tooLong) return FAULTS.string_too_long(maxLength);
  if (validity.typeMismatch) return type === "email" ? t("Enter an email address.") : t("Enter a full web address.");
  return t("This is not valid.");
}

/** Have the browser's own checks of a form speak the page's language. Its words last until the next thing is done. */
export function wordFormChecks() {
  /** @type {Set<HTMLInputElement>} */
  const worded = new Set();
  const word = (/** @type {Event} */ event) => {
    const control = /** @type {HTMLInputElement} */ (event.target);
    if (control.validity.customError) return;
    control.setCustomValidity(complaint(control));
    worded.add(control);
  };
  const forget = () => {
    for (const control of worded) control.setCustomValidity("");
    worded.clear();
  };
  document.addEventListener("invalid", word, true);
  for (const name of ["input", "change", "click", "keydown"]) document.addEventListener(name, forget, true);
}
