// Each message stands in both languages where it is used, so neither can be left out.

export const language = localStorage.getItem("language") ?? (navigator.language.startsWith("ar") ? "ar" : "en");
export const locale = language === "ar" ? "ar-u-nu-latn-ca-gregory" : "en";

export const t = (english, arabic) => (language === "ar" ? arabic : english);

export function switchLanguage() {
  localStorage.setItem("language", t("ar", "en"));
  location.reload();
}

let timeZone;
export const useTimeZone = (zone) => (timeZone = zone);

export const formatCount = (count) => new Intl.NumberFormat(locale).format(count);

export const formatMoment = (iso, timeStyle = "short", zone = timeZone) =>
  new Intl.DateTimeFormat(locale, { dateStyle: "medium", timeStyle, timeZone: zone }).format(new Date(iso));

const UNITS = { day: 86400, hour: 3600, minute: 60 };

/** "in 7 days", "3 minutes ago". */
export function formatRelative(iso) {
  const seconds = (new Date(iso) - Date.now()) / 1000;
  const [unit, size] = Object.entries(UNITS).find(([, size]) => Math.abs(seconds) >= size) ?? ["second", Infinity];
  return new Intl.RelativeTimeFormat(locale, { numeric: "auto" }).format(Math.round(seconds / size), unit);
}
