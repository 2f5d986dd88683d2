// #/objects/<slug>, then /views/<name>, /records/<number>, /fields or /duplicates. workspace/address.js has its query.

import { isChart, newChartButton, savedChart } from "../charts/saved.js";
import { importWizard } from "../import/wizard.js";
import { isLeaving } from "../lib/address.js";
import { events, tool } from "../lib/api.js";
import { schemaOf } from "../lib/schema.js";
import { fill, h, userText } from "../lib/dom.js";
import { acceptDrops, filePicker } from "../lib/files.js";
import { t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { clickEnds, keepingFocus } from "../lib/redraw.js";
import { actionButton, badge, empty, load, pageHeader, tabs } from "../lib/ui.js";
import { followed, isSameShape, readAddress, selectionOf, shapeOf, successor, viewAddress, writeAddress } from "../workspace/address.js";
import { allColumns, recordAddress } from "../workspace/columns.js";
import { duplicates } from "../workspace/duplicates.js";
import { exportDialog } from "../workspace/export.js";
import { fields } from "../workspace/fields.js";
import { kanban } from "../workspace/kanban.js";
import { pager } from "../workspace/pager.js";
import { recordForm } from "../workspace/record.js";
import { recordPage } from "../workspace/record-page.js";
import { recordTable } from "../workspace/table.js";
import { toolbar } from "../workspace/toolbar.js";

const TYPING_PAUSE_MS = 250;
const PAGE = 50;

async function loadContext(app, object, viewName) {
  const [schema, { views, table }] = await Promise.all([schemaOf(object.slug), tool("list_views", { object: object.slug })]);
  const available = allColumns(schema).map((column) => ({ ...column, width: table.find(({ name }) => name === column.name)?.width }));
  const named = views.filter(({ name }) => name === viewName);
  const usual = table.filter(({ hidden }) => !hidden).map(({ name }) => name);
  return { app, object, schema, views, view: named.find(({ personal }) => personal) ?? named[0], available, usual };
}

function viewTabs({ object, views, view }, section) {
  const base = viewAddress(object);
  const bar = tabs([
    [base, [icon("table"), t("All records")], !section],
    ...views.map((one) => [viewAddress(object, one.name), [icon(isChart(one) ? "chart" : one.type), userText(one.name), one.personal && badge(t("Personal"))], one === view]),
    [`${base}/fields`, [icon("menu"), t("Fields")], section === "fields"],
    [`${base}/duplicates`, [icon("search"), t("Duplicates")], section === "duplicates"],
  ]);
  bar.append(newChartButton(object));
  for (const tab of bar.children) tab.dataset.key = `tab ${tab.hash}`;
  return bar;
}

export function page({ app, path: [slug, section, name], query, signal }) {
  const { object } = app;
  if (section === "records") return recordPage(app, object, name, signal);
  const viewName = section === "views" && name ? decodeURIComponent(name) : undefined;
  const isAside = ["fields", "duplicates"].includes(section);
  const [tabBar, content] = [h(".view-tabs"), h(".records")];
  const pages = pager(PAGE, () => ((created = null), refresh()), "table");
  const table = recordTable(app, object, pages, apply);
  const bar = toolbar(apply, () => show({ ...address, shape: null }));
  const lanes = new Map();
  let address = readAddress(query);
  let [latest, context, shown, created] = [0];

  const argsOf = (at) => ({ ...selectionOf(object, viewName, at), fields: at.shape?.columns, usual_fields: "shown" });
  const readPage = (at) => pages.read(argsOf(at), selectionOf(object, viewName, at));
  // The first page is asked for together with the structure. A failure is met again when it is read.
  let early = !isAside && { args: JSON.stringify(argsOf(address)), page: readPage(address) };
  early.page?.catch(() => {});
  let structure = loadContext(app, object, viewName);

  function show(next) {
    const [before, after] = [address, next].map((at) => ({ ...(at.shape ?? shapeOf(context?.view)), search: at.search }));
    const differs = (key) => JSON.stringify(before[key]) !== JSON.stringify(after[key]);
    const isOtherSet = ["filters", "match", "search"].some(differs);
    if (isOtherSet || differs("sort")) table.restart(isOtherSet);
    [address, created] = [next, null];
    writeAddress(object, viewName, address);
    return refresh();
  }

  /** The changes are tried first, so that a refusal appears in the form that made them. Removing a filter always
   * succeeds, since the others may be the broken ones. */
  async function apply(changes) {
    const shape = { ...(address.shape ?? shapeOf(context.view)), ...changes };
    if (JSON.stringify(shape.columns) === JSON.stringify(context.usual)) shape.columns = [];
    const next = { ...address, shape: isSameShape(shape, shapeOf(context.view)) ? null : shape };
    const page = readPage(next);
    await (changes.filters?.length < shown.shape.filters.length ? page.catch(() => {}) : page);
    early = { args: JSON.stringify(argsOf(next)), page };
    if (!signal.aborted) await show({ ...next, search: address.search });
  }

  async function drawTable(isLatest) {
    const asked = early.args === JSON.stringify(argsOf(address)) ? early.page : readPage(address);
    early = false;
    const newest = { search: created, sort: [{ field: "Created at", direction: "desc" }], fields: shown.columns.map((column) => column.name) };
    const [page, fresh] = await Promise.all([asked, created && tool("query_data", { object: slug, ...newest, count_up_to: 1 })]);
    await clickEnds();
    if (isLatest()) table.draw(shown, page, fresh?.records.find(({ record }) => record === created));
    return table.parts;
  }

  const refresh = load(content, async () => {
    const attempt = ++latest;
    const isLatest = () => attempt === latest && !signal.aborted && !isLeaving();
    const loaded = await (structure ??= loadContext(app, object, viewName)).catch((error) => ((structure = null), Promise.reject(error)));
    await clickEnds();
    if (!isLatest()) return [];
    const renamed = context?.view && successor(viewName, ...[context, loaded].map(({ views }) => views.map((one) => one.name)));
    if (renamed) return location.replace(location.hash.replace(/^[^?]*/, viewAddress(object, renamed))), [];
    if (address.shape) address = { ...address, shape: followed(address.shape, context?.available ?? [], loaded.available) };
    if (loaded !== context) keepingFocus(tabBar, () => fill(tabBar, viewTabs(loaded, section)));
    const { view, available, usual } = (context = loaded);
    const isMissing = viewName && !view && !address.shape;
    search.hidden = bar.element.hidden = Boolean(isAside || isChart(view) || isMissing);
    if (section === "fields") return fields(context);
    if (section === "duplicates") return duplicates(context);
    if (isMissing) return empty("search", t("There is no such view"), t("It was renamed or deleted, or it is someone else's."));
    writeAddress(object, viewName, address);
    const shape = address.shape ?? shapeOf(view);
    const columns = (shape.columns.length ? shape.columns : usual).flatMap((one) => available.filter((column) => column.name === one));
    shown = { ...context, shape, columns, isChanged: Boolean(address.shape), search: address.search, selection: selectionOf(object, viewName, address) };
    if (isChart(view)) return savedChart(object, view);
    bar.draw(shown);
    return (view?.type === "kanban" ? kanban(shown, lanes) : drawTable(isLatest)).catch(offerNoFilters);
  });

  /** A filter may name a field or an option that has gone since. */
  function offerNoFilters(error) {
    if (!shown.shape.filters.length || !["not_found", "inactive", "invalid_filter", "view_unavailable"].includes(error.code)) throw error;
    const remove = actionButton("button", t("Remove the filters"), () => show({ ...address, shape: { ...shown.shape, filters: [] } }));
    return empty("alert", t("A filter no longer fits"), userText(error.message), [remove]);
  }
  events.addEventListener("changed", () => ((structure = null), (early = false), refresh()), { signal });

  let pause;
  const search = h("input", {
    type: "search",
    value: address.search,
    placeholder: t("Search"),
    "aria-label": t("Search"),
    oninput: () => {
      clearTimeout(pause);
      pause = setTimeout(() => signal.aborted || show({ ...address, search: search.value.trim() }), TYPING_PAUSE_MS);
    },
  });
  const mayCreate = object.levels.create !== "none";
  const importFile = (files) => importWizard(app, files, files.length > 1 ? null : object.name);
  const exportShown = async () => (shown || (await refresh()), shown && exportDialog({ ...shown.selection, columns: shown.columns.map((column) => column.name) }));
  const showCreated = (reference) => {
    if ((context?.view?.type ?? "table") === "table") (created = reference), refresh();
    else location.hash = recordAddress(object, reference);
  };
  const create = async () => recordForm(object, await schemaOf(slug), undefined, showCreated);
  const header = pageHeader(
    userText(object.name),
    !isAside && [
      search,
      mayCreate && filePicker(t("Import"), importFile),
      app.me.export && actionButton("button", [icon("download"), t("Export")], exportShown),
      mayCreate && actionButton("button.primary", [icon("plus"), t("New record")], create),
    ],
  );
  const element = h(".object-page", null, header, tabBar, bar.element, content);
  return mayCreate ? acceptDrops(element, importFile) : element;
}
