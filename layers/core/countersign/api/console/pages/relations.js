// The objects on an ellipse, with a line for each relation. The table below says the same in words.

import { objectButtons } from "../forms/object.js";
import { newRelationForm, relationForm } from "../forms/relation.js";
import { CHOICES } from "../forms/words.js";
import { events, get, tool } from "../lib/api.js";
import { confirmThenCall, toastWithUndo } from "../lib/changes.js";
import { h, svg, userText } from "../lib/dom.js";
import { rightToLeft, t, tc } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { actionButton, badge, empty, iconButton, listTable, load, pageHeader } from "../lib/ui.js";

const BOX = { width: 150, height: 44 };
const MAX_LABEL_WIDTH = 190;

const ruler = document.createElement("canvas").getContext("2d");

/** The text, cut to what fits in `width`, with the whole of it as a tooltip. */
function fitted(text, width) {
  ruler.font = `600 14px ${getComputedStyle(document.body).fontFamily}`;
  const letters = [...text];
  const shown = () => (letters.join("") === text ? text : `${letters.join("").trimEnd()}…`);
  while (letters.length > 1 && ruler.measureText(shown()).width > width) letters.pop();
  return [shown(), shown() !== text && svg("title", null, text)];
}

/** Where a line from the box's centre toward `point` is `gap` beyond its edge. */
function leaving(box, point, gap) {
  const [dx, dy] = [point.x - box.x, point.y - box.y];
  const scale = Math.min((BOX.width / 2 + gap) / Math.abs(dx), (BOX.height / 2 + gap) / Math.abs(dy));
  return { x: box.x + dx * scale, y: box.y + dy * scale };
}

/** `rank` parts relations that join the same two objects. */
function edge(relation, from, to, rank) {
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const bend = ((from.index < to.index ? 1 : -1) * (rank % 2 ? -1 : 1) * Math.ceil(rank / 2) * 50) / (Math.hypot(dx, dy) || 1);
  const along = (share) => ({ x: from.x + dx * share - dy * bend, y: from.y + dy * share + dx * bend });
  const loop = (side) => ({ x: from.x + side * 60, y: from.y - 85 - rank * 22 });
  const [first, second] = from === to ? [loop(-1), loop(1)] : [along(0.4), along(0.6)];
  const [start, end] = [leaving(from, first, 0), leaving(to, second, 0)];
  const middle = (axis) => (start[axis] + end[axis] + 3 * (first[axis] + second[axis])) / 8;
  const room = from === to || Math.abs(dy) > BOX.height * 2 ? BOX.width : Math.min(Math.abs(end.x - start.x) - 56, MAX_LABEL_WIDTH);
  const ends = relation.cardinality.split("_to_").map((count) => (count === "one" ? "1" : "∗"));
  return svg(
    "g",
    { class: relation.active ? "edge" : "edge off" },
    svg("path", { d: `M${start.x} ${start.y}C${first.x} ${first.y} ${second.x} ${second.y} ${end.x} ${end.y}` }),
    svg("text", { x: middle("x"), y: middle("y") }, fitted(relation.name, room)),
    svg("text", { class: "end", ...leaving(from, first, 14) }, ends[0]),
    svg("text", { class: "end", ...leaving(to, second, 14) }, ends[1]),
  );
}

function diagram(objects, relations) {
  const related = objects.filter(({ name }) => relations.some((one) => one.object === name || one.related_object === name));
  const radius = Math.max(130, related.length * 30);
  const places = new Map(
    related.map((object, index) => {
      const angle = (2 * Math.PI * index) / related.length - Math.PI / 2 + (related.length === 2 ? Math.PI / 2 : 0);
      return [object.name, { object, index, x: (rightToLeft ? -1 : 1) * 1.9 * radius * Math.cos(angle), y: radius * Math.sin(angle) }];
    }),
  );
  const ranks = new Map();
  const edges = relations.map((relation) => {
    const [from, to] = [places.get(relation.object), places.get(relation.related_object)];
    if (!from || !to) return null;
    const pair = [from.index, to.index].sort().join();
    ranks.set(pair, (ranks.get(pair) ?? -1) + 1);
    return edge(relation, from, to, ranks.get(pair));
  });
  const boxes = [...places.values()].map(({ object, x, y }) =>
    svg(
      "a",
      { class: "box", href: `#/objects/${object.slug}/fields`, "aria-label": object.name },
      svg("rect", { x: x - BOX.width / 2, y: y - BOX.height / 2, rx: 10, ...BOX }),
      svg("text", { x, y }, fitted(object.name, BOX.width - 16)),
    ),
  );
  const span = (axis, before, after) => {
    const all = [...places.values()].map((place) => place[axis]);
    return [Math.min(...all) - before, Math.max(...all) - Math.min(...all) + before + after];
  };
  const loops = relations.some((one) => one.object === one.related_object);
  const [[left, width], [top, height]] = [span("x", 110, 110), span("y", loops ? 110 : 60, 60)];
  const picture = svg("svg", { viewBox: `${left} ${top} ${width} ${height}`, width, role: "group" }, edges, boxes);
  picture.style.minInlineSize = `${width / 2}px`; // any smaller could not be read, so it scrolls
  return h(".panel.diagram.scrolls", null, picture);
}

const onDone = ({ change }) => toastWithUndo(t("Saved"), change);

/** The sidebar has only those that are on, so this is where one is turned on again. */
function turnedOff(app, objects) {
  const row = (object) => [h("strong", null, userText(object.name)), userText(object.description ?? ""), h(".row-actions", null, objectButtons(app, object, "button.quiet.small"))];
  const rows = objects.filter(({ active }) => !active).map(row);
  return rows.length > 0 && h("section.stack", null, h("h2", null, t("Objects that are turned off")), listTable([t("Object"), t("Description"), null], rows));
}

export function page({ app, signal }) {
  const content = h(".stack.structure");
  const mayChange = app.me.permissions.includes("relation.update");
  const refresh = load(content, async () => {
    const [{ relations }, { items: objects }] = await Promise.all([tool("list_relations"), get("/objects", { include_inactive: true })]);
    add.hidden = !mayChange || !objects.some(({ active }) => active);
    if (!relations.length) return [empty("link", t("No relations yet"), t("A relation links the records of two objects.")), turnedOff(app, objects)];
    const access = (one) => {
      const label = one.passes_access ? t("Stop passing access") : t("Pass access down");
      const toggle = () => confirmThenCall("update_relation", { object: one.object, relation: one.name, passes_access: !one.passes_access }, { submitLabel: label });
      return ["one_to_many", "many_to_one"].includes(one.cardinality) && actionButton("button.quiet.small", label, toggle);
    };
    const actions = (one) => {
      const named = { object: one.object, relation: one.name };
      const turn = one.active ? t("Turn off") : t("Turn on");
      const toggle = () => confirmThenCall("toggle_relation_status", { ...named, active: !one.active }, { submitLabel: turn, onDone });
      const remove = () => confirmThenCall("delete_relation", named, { submitLabel: t("Delete"), tone: "danger", onDone });
      return [
        access(one),
        actionButton("button.quiet.small", turn, toggle),
        iconButton("trash", t("Delete {name}", { name: one.name }), remove),
        iconButton("edit", t("Edit {name}", { name: one.name }), () => relationForm(one.object, one.name)),
      ];
    };
    const row = (one) => [
      [h("strong", null, userText(one.name)), h("small.muted", null, CHOICES.cardinality[one.cardinality]), one.required && badge(t("Required")), " ", !one.active && badge(tc("relation", "Turned off"), "warning"), " ", one.passes_access && badge(t("Passes access down"), "info")],
      userText(one.object),
      userText(one.related_object),
      h(".row-actions", null, mayChange && actions(one)),
    ];
    return [diagram(objects, relations), listTable([t("Relation"), t("From"), t("To"), null], relations.map(row)), turnedOff(app, objects)];
  });
  const add = Object.assign(actionButton("button.primary", [icon("plus"), t("New relation")], () => newRelationForm(app)), { hidden: true });
  events.addEventListener("changed", refresh, { signal });
  return [pageHeader(t("Relations"), add), content];
}
