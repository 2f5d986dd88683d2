// The page's language, and its messages. They are written in English where they are used, and messages/<language>.po
// translates them. Write each as a plain literal in its call, so that `make messages` finds it. A test says if it cannot.

import { pageData } from "./page-data.js";

/** @type {{code: string, name: string, direction: "ltr" | "rtl"}[]} The server writes them into the page. */
export const languages = JSON.parse(document.querySelector("meta[name=languages]").content);

/** gettext's "pt_BR" is the web's "pt-BR". */
export const languageTag = (code) => code.replaceAll("_", "-");

const wanted = [localStorage.getItem("language"), navigator.language.replace("-", "_"), navigator.language.split("-")[0], "en"];
const chosen = wanted.map((code) => languages.find((offered) => offered.code === code)).find(Boolean);

export const language = chosen.code;
export const rightToLeft = chosen.direction === "rtl";
export const locale = `${languageTag(language)}-u-nu-latn-ca-gregory`;

export function switchLanguage(code) {
  localStorage.setItem("language", code);
  location.reload();
}

const catalog = pageData(`messages-${language}`); // English has none
const translations = new Map(Object.entries(catalog?.messages ?? {}));

/** Each time zone's id with its name, which in English is the id. `chosen` is among them, even if it has no place.
 * @type {(chosen: string) => [string, string][]} */
export function timeZones(chosen) {
  if (!catalog) return [...new Set([chosen, ...Intl.supportedValuesOf("timeZone")])].sort().map((zone) => [zone, zone]);
  const parts = new Intl.DateTimeFormat(locale, { timeZone: chosen, timeZoneName: "longGeneric" }).formatToParts();
  const names = { [chosen]: parts.find(({ type }) => type === "timeZoneName").value, ...catalog.time_zones };
  return Object.entries(names).sort(([, one], [, other]) => one.localeCompare(other, locale));
}

/** @typedef {Record<string, string | number>} Names What stands for each `{name}` of a message. */

/** In right-to-left text a name is isolated, or "#42 Acme, Inc." would be laid out as ".Acme, Inc 42#". */
function placed(value) {
  if (typeof value === "number") return formatCount(value);
  return rightToLeft && typeof value === "string" ? `\u2068${value}\u2069` : value;
}

/** For a message that is sent on as a person's own words. */
export const withoutIsolates = (text) => text.replace(/[\u2068\u2069]/g, "");

const filled = (template, names) => template.split(/\{(\w+)\}/).map((part, index) => (index % 2 ? placed(names[part]) : part));

/** @type {(text: string, names?: Names) => string} */
export const t = (text, names) => filled(translations.get(text) ?? text, names).join("");

/** A message whose wording depends on `{count}`.
 * @type {(singular: string, plural: string, count: number, names?: Names) => string} */
export function tn(singular, plural, count, names) {
  const translated = translations.get(singular)?.[catalog.plural_forms[count < 200 ? count : 100 + (count % 100)]];
  return filled(translated ?? (count === 1 ? singular : plural), { count, ...names }).join("");
}

/** A word that other languages say differently according to its subject: tc("member", "Suspended").
 * @type {(subject: string, text: string) => string} */
export const tc = (subject, text) => translations.get(`${subject}\u0004${text}`) ?? text;

/** A message whose names may be elements, as children for `h`.
 * @type {(text: string, names: Record<string, string | number | Node>) => (string | Node)[]} */
export const tNodes = (text, names) => filled(translations.get(text) ?? text, names);

let timeZone;
export const useTimeZone = (zone) => (timeZone = zone);

export const formatCount = (count) => new Intl.NumberFormat(locale).format(count);

/** Grouped by hand, as a Number would round a long decimal. */
export const groupDigits = (decimal) => String(decimal).replace(/(?<=^-?\d+)(?=(\d{3})+(\.\d+)?$)/g, ",");

export const formatMoney = (amount, currency) => `${groupDigits(amount)} ${currency}`;

export const formatMoment = (iso, timeStyle = "short", zone = timeZone) =>
  new Intl.DateTimeFormat(locale, { dateStyle: "medium", timeStyle, timeZone: zone }).format(new Date(iso));

const UNITS = { day: 86400, hour: 3600, minute: 60 };

/** "in 7 days", "3 minutes ago". */
export function formatRelative(iso) {
  const seconds = (new Date(iso) - Date.now()) / 1000;
  const [unit, size] = Object.entries(UNITS).find(([, size]) => Math.abs(seconds) >= size) ?? ["second", Infinity];
  return new Intl.RelativeTimeFormat(locale, { numeric: "auto" }).format(Math.round(seconds / size), unit);
}
