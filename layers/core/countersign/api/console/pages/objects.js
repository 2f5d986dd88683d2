// #/objects/<slug>, then /views/<name>, /fields or /duplicates.

import { importWizard } from "../import/wizard.js";
import { events, tool } from "../lib/api.js";
import { schemaOf } from "../lib/schema.js";
import { fill, h, userText } from "../lib/dom.js";
import { acceptDrops, filePicker } from "../lib/files.js";
import { t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { actionButton, badge, load, pageHeader, tabs } from "../lib/ui.js";
import { duplicates } from "../workspace/duplicates.js";
import { exportDialog } from "../workspace/export.js";
import { fields } from "../workspace/fields.js";
import { kanban } from "../workspace/kanban.js";
import { personalViewButton } from "../workspace/personal-views.js";
import { recordForm } from "../workspace/record.js";
import { table } from "../workspace/table.js";

const TYPING_PAUSE_MS = 250;

async function loadContext(app, viewName) {
  const { object } = app;
  const named = { object: object.slug };
  const [schema, saved] = await Promise.all([schemaOf(named.object), tool("list_views", named)]);
  const view = saved.views.find(({ name }) => name === viewName);
  const known = [...schema.fields, ...schema.relations.map((relation) => ({ ...relation, relation: true })), ...schema.system_fields];
  const names = view?.columns.length ? view.columns : saved.table.filter(({ hidden }) => !hidden).map(({ name }) => name);
  const columns = names.map((name) => known.find((column) => column.name === name)).filter(Boolean);
  for (const column of columns) column.width = saved.table.find(({ name }) => name === column.name)?.width;
  return { app, object, schema, views: saved.views, view, columns };
}

export function page({ app, path: [slug, section, viewName], signal }) {
  const { object } = app;
  const state = { search: "", sort: null, cursors: [], editors: new Map() };
  const [tabBar, content] = [h(".view-tabs"), h(".records")];
  const isAside = ["fields", "duplicates"].includes(section);
  let context;

  const refresh = load(content, async () => {
    context ??= await loadContext(app, viewName && decodeURIComponent(viewName));
    const { view, views } = context;
    const base = `#/objects/${slug}`;
    if (state.sort && !context.columns.some(({ name }) => name === state.sort.field)) Object.assign(state, { sort: null, cursors: [] });
    fill(
      tabBar,
      tabs([
        [base, [icon("table"), t("All records")], !view && !isAside],
        ...views.map((one) => [`${base}/views/${encodeURIComponent(one.name)}`, [icon(one.type), userText(one.name), one.personal && badge(t("Personal"))], one === view]),
        [`${base}/fields`, [icon("menu"), t("Fields")], section === "fields"],
        [`${base}/duplicates`, [icon("search"), t("Duplicates")], section === "duplicates"],
      ]),
    );
    tabBar.firstChild.append(personalViewButton(slug, view, state));
    if (section === "fields") return fields(context);
    if (section === "duplicates") return duplicates(context);
    return view?.type === "kanban" ? kanban(context, state) : table(context, state, () => refresh());
  });
  events.addEventListener("changed", () => ((context = null), refresh()), { signal });

  let pause;
  const search = h("input", {
    type: "search",
    placeholder: t("Search"),
    "aria-label": t("Search"),
    oninput: () => {
      clearTimeout(pause);
      pause = setTimeout(() => (Object.assign(state, { search: search.value.trim(), cursors: [] }), refresh()), TYPING_PAUSE_MS);
    },
  });
  const mayCreate = object.levels.create !== "none";
  const importFile = (files) => importWizard(app, files, files.length > 1 ? null : object.name);
  const exportShown = () => exportDialog({ object: slug, view: context?.view?.name, search: state.search, sort: state.sort ? [state.sort] : [] });
  const create = async () => recordForm(object, await schemaOf(slug));
  const header = pageHeader(
    userText(object.name),
    !isAside && [
      search,
      mayCreate && filePicker(t("Import"), importFile),
      app.me.export && actionButton("button", [icon("download"), t("Export")], exportShown),
      mayCreate && actionButton("button.primary", [icon("plus"), t("New record")], create),
    ],
  );
  const element = h(".object-page", null, header, tabBar, content);
  return mayCreate ? acceptDrops(element, importFile) : element;
}
