// Runs and spend by day. The bars are list items, so they follow the page's direction and can be read aloud.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { formatCount, locale, tn } from "../lib/i18n.js";
import { badge } from "../lib/ui.js";
import { cost, dollars } from "./words.js";

const DAYS = 14;

const dayName = ({ day }) => new Intl.DateTimeFormat(locale, { month: "short", day: "numeric", timeZone: "UTC" }).format(new Date(day));
const failures = (count) => tn("{count} failed", "{count} failed", count);

/** `parts` gives a day's bar from the top down, as {class name: amount}. */
function chart(title, summary, days, parts, inWords) {
  const highest = Math.max(1, ...days.map((day) => Object.values(parts(day)).reduce((sum, amount) => sum + amount)));
  const piece = ([name, amount]) => {
    const element = h(`span.${name}`);
    element.style.blockSize = `${(100 * amount) / highest}%`;
    return amount > 0 && element;
  };
  const bar = (day) => {
    const label = `${dayName(day)}: ${inWords(day)}`;
    return h("li", { title: label, "aria-label": label }, Object.entries(parts(day)).map(piece));
  };
  return h(
    "figure.panel.chart",
    { "aria-label": title },
    h("figcaption", null, h("small.muted", null, title), h(".actions", null, summary)),
    h("ol", null, days.map(bar)),
    h("footer.muted", { "aria-hidden": true }, [days[0], days.at(-1)].map((day) => h("small", null, dayName(day)))),
  );
}

export async function usage() {
  const { items: days } = await get("/agents/usage", { days: DAYS });
  const total = (key) => days.reduce((sum, day) => sum + day[key], 0);
  return h(
    ".charts",
    null,
    chart(
      tn("Runs in {count} day", "Runs in {count} days", DAYS),
      [h("strong", null, formatCount(total("runs"))), total("failed") > 0 && badge(failures(total("failed")), "danger")],
      days,
      ({ runs, failed }) => ({ failed, runs: runs - failed }),
      ({ runs, failed }) => formatCount(runs) + (failed ? ` (${failures(failed)})` : ""),
    ),
    chart(
      tn("Model spend in {count} day", "Model spend in {count} days", DAYS),
      h("strong", null, cost(total("cost_microcents"))),
      days,
      (day) => ({ spend: day.cost_microcents }),
      (day) => dollars(day.cost_microcents),
    ),
  );
}
