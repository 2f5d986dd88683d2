import { svg } from "./dom.js";

const PATHS = {
  activity: "M3 12h4l3-8 4 16 3-8h4",
  agent: "M5 9h14v10H5zM12 9V5M10 5h4M9 13v2M15 13v2",
  alert: "M12 4l9 16H3zM12 10v4M12 17v.1",
  chart: "M4 4v16h16M9 16v-5M13 16V7M17 16v-3",
  chat: "M4 5h16v11H10l-4 4v-4H4z",
  check: "M5 12.5l4.5 4.5L19 7",
  clock: "M12 3a9 9 0 100 18 9 9 0 000-18zM12 7v5l3 2",
  close: "M6 6l12 12M18 6L6 18",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  edit: "M4 20l1-4L16 5l3 3L8 19zM14 7l3 3",
  expand: "M7 10l5 5 5-5",
  filter: "M4 6h16M7 12h10M10 18h4",
  inbox: "M4 13l2-8h12l2 8v6H4zM4 13h5l1 2h4l1-2h5",
  kanban: "M4 5h4v14H4zM10 5h4v9h-4zM16 5h4v12h-4z",
  key: "M8 11a4 4 0 100 8 4 4 0 000-8zM11 12l8-8M16 7l3 3",
  link: "M9 15l6-6M11 6l2-2a4.9 4.9 0 017 7l-2 2M13 18l-2 2a4.9 4.9 0 01-7-7l2-2",
  mail: "M4 6h16v12H4zM4 7l8 6 8-6",
  menu: "M4 7h16M4 12h16M4 17h16",
  moon: "M20 14A8 8 0 1110 4a6.5 6.5 0 0010 10z",
  next: "M9 6l6 6-6 6",
  people: "M9 5a3 3 0 100 6 3 3 0 000-6zM3 19c0-6 12-6 12 0M16 5a3 3 0 010 6M18 15c2 .6 3 2 3 4",
  plus: "M12 5v14M5 12h14",
  previous: "M15 6l-6 6 6 6",
  search: "M11 4a7 7 0 100 14 7 7 0 000-14zM16 16l4 4",
  send: "M12 19V5M6 11l6-6 6 6",
  sign: "M3 16c3-1 6-9 4-10s-2 13 2 10c2-2 2-4 3-3s1 3 3 2 3-1 6-1M3 20h18",
  "sign-out": "M10 5H5v14h5M15 8l4 4-4 4M19 12H9",
  sort: "M8 19V5M4 9l4-4 4 4M16 5v14M12 15l4 4 4-4",
  stop: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM9.5 9.5h5v5h-5z",
  table: "M4 5h16v14H4zM4 10h16M10 10v9",
  trash: "M5 7h14M9 7V4h6v3M7 7l1 13h8l1-13",
  undo: "M8 5L4 9l4 4M4 9h10a5 5 0 010 10h-4",
  up: "M7 14l5-5 5 5",
  upload: "M12 16V5M7 9l5-5 5 5M5 20h14",
};
const MIRRORED = new Set(["next", "previous", "sign-out", "undo"]);

export const icon = (name) =>
  svg(
    "svg",
    { class: MIRRORED.has(name) ? "icon mirrored" : "icon", viewBox: "0 0 24 24", "aria-hidden": true },
    svg("path", { d: PATHS[name] }),
  );

/** The same drawing as icon.svg. */
export const logo = () =>
  svg(
    "svg",
    { class: "logo", viewBox: "0 0 32 32", "aria-hidden": true },
    svg("rect", { width: 32, height: 32, rx: 8, fill: "#0f6b5c" }),
    svg("path", { d: "M8 15l5 5L24 8M8 25h16", fill: "none", stroke: "#fff", "stroke-width": 2.6, "stroke-linecap": "round", "stroke-linejoin": "round" }),
  );
