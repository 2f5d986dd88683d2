// Where a chart's marks lie, in the units of its figures. Numbers only place marks: no figure is written from one.

/**
 * @typedef {import("./words.js").Plot} Plot
 * @typedef {{point: number, series: number, from: number, to: number}} Mark
 */

const TICKS = 4;

/**
 * Sums and counts add up, so their bars are stacked. Averages and extremes stand side by side.
 * @param {Plot} plot
 */
export const isStacked = ({ type, op }) => type === "bar" && (op === "sum" || op === "count");

/**
 * @param {Plot} plot
 * @returns {Mark[]}
 */
export function marksOf(plot) {
  return plot.points.flatMap(({ values }, point) => {
    const ends = { above: 0, below: 0 };
    return values.flatMap((value, series) => {
      if (value === null) return [];
      const side = Number(value) < 0 ? "below" : "above";
      const from = isStacked(plot) ? ends[side] : 0;
      ends[side] = from + Number(value);
      return [{ point, series, from, to: ends[side] }];
    });
  });
}

/**
 * Round ticks that take in zero and every mark, and a function that gives a value's place from 0 to 1.
 * @param {Plot} plot
 * @param {Mark[]} marks
 */
export function scaleOf(plot, marks) {
  const ends = marks.map(({ to }) => to);
  const [least, most] = [Math.min(0, ...ends), Math.max(0, ...ends)];
  const rough = Math.max((most - least || TICKS) / TICKS, plot.op === "count" ? 1 : 0);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((multiple) => multiple * power >= rough) ?? 10);
  const first = Math.floor(least / step);
  const steps = Math.max(Math.ceil(most / step) - first, 1);
  return {
    ticks: Array.from({ length: steps + 1 }, (_, index) => (first + index) * step),
    place: (/** @type {number} */ value) => (value / step - first) / steps,
  };
}
