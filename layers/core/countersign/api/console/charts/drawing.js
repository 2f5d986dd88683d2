// A chart as SVG, drawn at the width that it really has, so that its text keeps its size on a phone.
// Each x is measured from the side where reading starts.

import { svg } from "../lib/dom.js";
import { rightToLeft, t } from "../lib/i18n.js";
import { isStacked, marksOf, scaleOf } from "./geometry.js";
import { exact, groupName, rounded } from "./words.js";

/**
 * @typedef {import("./words.js").Plot} Plot
 * @typedef {import("./geometry.js").Mark} Mark
 */

const LETTER = 7; // about the width of one
const LINE = 20;
const TIME_HEIGHT = 220;
const BAR = 16;
const WIDEST_COLUMN = 56;

/**
 * The means to draw one chart.
 * @param {Plot} plot
 * @param {number} width
 */
function canvas(plot, width) {
  const at = (/** @type {number} */ x) => (rightToLeft ? width - x : x);
  const anchors = rightToLeft ? { start: "end", middle: "middle", end: "start" } : null;
  const tip = (/** @type {Mark} */ { point, series }) => {
    const { group, values } = plot.points[point];
    const names = plot.groupings.map((grouping, index) => groupName(grouping, index ? plot.series[series] : group));
    return svg("title", null, t("{name}: {value}", { name: names.join(" · "), value: exact(plot, values[series]) }));
  };
  return {
    /** @type {(x: number, y: number, anchor: "start" | "middle" | "end", text: string, kind?: string) => Element} */
    text: (x, y, anchor, text, kind) =>
      svg("text", { x: at(x), y, "text-anchor": anchors?.[anchor] ?? anchor, class: kind }, `\u2068${text}\u2069`),
    /** @type {(xs: number[], ys: number[], isZero: boolean) => Element} */
    rule: ([x1, x2], [y1, y2], isZero) => svg("line", { x1: at(x1), x2: at(x2), y1, y2, class: isZero && "zero" }),
    /** @type {(mark: Mark, xs: number[], ys: number[]) => Element | false} */
    bar: (mark, [x1, x2], [y1, y2]) => {
      const size = { width: Math.max(Math.abs(x2 - x1), 2), height: Math.max(Math.abs(y2 - y1), 2) };
      const corner = { x: Math.min(at(x1), at(x2)), y: Math.min(y1, y2) };
      return mark.from !== mark.to && svg("rect", { ...corner, ...size, class: `series-${mark.series}` }, tip(mark));
    },
    /** @type {(mark: Mark, x: number, y: number, r: number) => Element} */
    dot: (mark, x, y, r) => svg("circle", { cx: at(x), cy: y, r, class: `series-${mark.series}` }, tip(mark)),
    at,
  };
}

/**
 * Columns or lines, with time running the way that the page is read.
 * @param {Plot} plot
 * @param {number} width
 */
function overTime(plot, width) {
  const draw = canvas(plot, width);
  const marks = marksOf(plot);
  const { ticks, place } = scaleOf(plot, marks);
  const gutter = Math.max(...ticks.map((tick) => rounded(plot, tick).length)) * LETTER + 10;
  const slot = (width - gutter) / plot.points.length;
  const x = (/** @type {number} */ point) => gutter + slot * (point + 0.5);
  const y = (/** @type {number} */ value) => 10 + (TIME_HEIGHT - LINE - 14) * (1 - place(value));

  const grid = ticks.map((tick) => [
    draw.rule([gutter, width], [y(tick), y(tick)], tick === 0),
    draw.text(gutter - 6, y(tick) + 4, "end", rounded(plot, tick), "scale"),
  ]);
  const names = plot.points.map(({ group }) => groupName(plot.groupings[0], group));
  const room = Math.max(...names.map((name) => name.length)) * (LETTER - 1) + 10;
  const every = Math.ceil(room / slot);
  const labels = names.map((name, point) => {
    const fits = point % every === 0 && x(point) + room / 2 <= width + 5;
    return fits && draw.text(x(point), TIME_HEIGHT - 6, "middle", name, "scale");
  });

  const column = (/** @type {Mark} */ mark) => {
    const whole = Math.min(slot * 0.75, WIDEST_COLUMN);
    const own = isStacked(plot) ? whole : whole / plot.points[0].values.length;
    const start = x(mark.point) - whole / 2 + (isStacked(plot) ? 0 : own * mark.series);
    return draw.bar(mark, [start, start + own], [y(mark.from), y(mark.to)]);
  };
  const line = (/** @type {unknown} */ _value, /** @type {number} */ series) => {
    const own = marks.filter((mark) => mark.series === series);
    // It breaks where there is no figure, and does not reach the records that have no date.
    const steps = own.map(({ point, to }, index) => {
      const joined = own[index - 1]?.point === point - 1 && plot.points[point].group !== null;
      return `${joined ? "L" : "M"}${draw.at(x(point))} ${y(to)}`;
    });
    const dots = own.map((mark) => draw.dot(mark, x(mark.point), y(mark.to), slot < 10 ? 2 : 4));
    return [svg("path", { d: steps.join(""), class: `series-${series}` }), dots];
  };
  const shapes = plot.type === "line" ? plot.points[0].values.map(line) : marks.map(column);
  return { height: TIME_HEIGHT, parts: [grid, labels, shapes] };
}

/**
 * A row for each group, with its name above its bar, where a long name has room. A funnel's bars are centred.
 * @param {Plot} plot
 * @param {number} width
 */
function inRows(plot, width) {
  const draw = canvas(plot, width);
  const marks = marksOf(plot);
  const { ticks, place } = scaleOf(plot, marks);
  const several = plot.series.length > 0;
  const sideBySide = several && !isStacked(plot);
  const thickness = sideBySide ? BAR / 2 : BAR;
  const row = LINE + thickness * (sideBySide ? plot.series.length : 1) + 8;
  const bottom = row * plot.points.length;
  const x = (/** @type {number} */ value) => width * place(value);
  const longest = Math.max(...marks.map(({ to }) => Math.abs(to)));

  const labels = plot.points.map(({ group, values }, point) => {
    const figure = several ? "" : exact(plot, values[0]);
    const letters = [...groupName(plot.groupings[0], group)];
    const room = Math.max(Math.floor(width / LETTER) - figure.length - 2, 4);
    const name = letters.length > room ? `${letters.slice(0, room - 1).join("")}…` : letters.join("");
    const baseline = row * point + LINE - 5;
    return [draw.text(0, baseline, "start", name), !several && draw.text(width, baseline, "end", figure, "figure")];
  });
  const bars = marks.map((mark) => {
    const top = row * mark.point + LINE + (sideBySide ? thickness * mark.series : 0);
    const half = (width * Math.max(mark.to, 0)) / longest / 2;
    const ends = plot.type === "funnel" ? [width / 2 - half, width / 2 + half] : [x(mark.from), x(mark.to)];
    return draw.bar(mark, ends, [top, top + thickness]);
  });
  // With several series there is no room for each figure, so a scale stands in for them.
  const grid = (several ? ticks : []).map((tick, index) => {
    const anchor = index === 0 ? "start" : index === ticks.length - 1 ? "end" : "middle";
    const name = draw.text(x(tick), bottom + LINE - 6, anchor, rounded(plot, tick), "scale");
    return [draw.rule([x(tick), x(tick)], [LINE, bottom], tick === 0), name];
  });
  return { height: bottom + (several ? LINE : 0), parts: [grid, bars, labels] };
}

/**
 * @param {Plot} plot
 * @param {number} width
 */
export function drawing(plot, width) {
  const { height, parts } = (plot.groupings[0].bucket ? overTime : inRows)(plot, width);
  return svg("svg", { width, height, role: "img", "aria-label": plot.caption }, parts);
}
