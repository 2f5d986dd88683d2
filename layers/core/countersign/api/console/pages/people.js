import { get, request, send } from "../lib/api.js";
import { h, userText } from "../lib/dom.js";
import { languages, languageTag, t, tc } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { actionButton, badge, changesIn, dialog, iconButton, labelled, listTable, load, pageHeader } from "../lib/ui.js";
import { exceptions } from "../people/exceptions.js";
import { fieldRights } from "../people/field-rights.js";
import { LEVELS, PERMISSIONS, VERBS } from "../people/words.js";
import { settleSettings } from "../workspace/saving.js";

const NAME = t("Name");

const select = (options, value, attributes) =>
  h("select", { ...attributes, value }, Object.entries(options).map(([key, text]) => h("option", { value: key }, text)));

// The page's own lists may be stale, so a form reads what it saves afresh.
const currentMember = async (user) => (await allOf("/members")).find((one) => one.external_id === user);
const currentRole = async (name) => (await allOf("/roles")).find((one) => one.name === name);

/** A PUT would replace what has that name, which is not what "new" means. */
function refuseTaken(name, taken) {
  if (!name) throw new Error(t("Spaces alone are not a name."));
  if (taken) throw new Error(t("{name} already exists.", { name }));
}

const isEmpty = (changes) => Object.keys(changes).length === 0;

function memberForm(member, { roles, members }, done) {
  const user = h("input", { required: true, dir: "ltr", value: member?.external_id, disabled: Boolean(member) });
  const name = h("input", { required: true, dir: "auto", value: member?.name });
  const email = h("input", { type: "email", dir: "ltr", value: member?.email });
  const choices = roles.map((one) => h("option", { value: one.name }, one.name));
  const role = h("select", { required: true, value: member?.role }, !member && h("option", { value: "" }, t("Choose a role")), choices);
  const others = members.filter((one) => one.id !== member?.id && (one.status === "active" || one.external_id === member?.manager));
  const manager = h("select", { value: member?.manager }, h("option", { value: "" }, t("No manager")), others.map((one) => h("option", { value: one.external_id }, one.name)));
  const spoken = languages.map((one) => h("option", { value: one.code, lang: languageTag(one.code) }, one.name));
  const language = h("select", { value: member?.language }, !member?.language && h("option", { value: "" }, t("Default")), spoken);
  const active = h("input", { type: "checkbox", checked: member?.status !== "suspended" });
  const read = () => ({ name: name.value, email: email.value || null, role: role.value, manager: manager.value || null, language: language.value || null, status: active.checked ? "active" : "suspended" });
  const changes = changesIn(read);
  const submit = async () => {
    const now = await currentMember(user.value.trim());
    const setting = ([key, control]) => ({ name: control.labels[0].firstChild.textContent, control, seen: member[key] ?? "", now: now[key] ?? "" });
    if (member) await settleSettings(Object.entries({ name, email, role, manager, language }).map(setting));
    else refuseTaken(user.value.trim(), now);
    const body = member ? changes() : read();
    const holder = body.email && members.find((one) => one.id !== member?.id && one.email?.toLowerCase() === body.email.toLowerCase());
    if (holder) throw new Error(t("{name} already has this email.", { name: holder.name }));
    if (!isEmpty(body)) await request("PUT", `/members/${encodeURIComponent(user.value.trim())}`, { body });
    done();
  };
  dialog(
    member ? userText(member.name) : t("New member"),
    [
      labelled(t("User id"), user, t("As your sign-in provider knows them. With the built-in sign-in, their email address.")),
      labelled(NAME, name),
      labelled(t("Email"), email),
      labelled(t("Language"), language, t("Their emails are written in it.")),
      labelled(t("Role"), role),
      labelled(t("Manager"), manager, t("Signs their requests where a rule asks for a manager, and reaches their records at the Team level.")),
      h("label.check", null, active, t("May sign in")),
    ],
    { submit },
  );
}

function roleForm(role, { objects }, done) {
  const name = h("input", { required: true, dir: "auto", value: role?.name, disabled: Boolean(role) });
  const boxes = Object.keys(PERMISSIONS).map((value) => h("input", { type: "checkbox", value, checked: role?.permissions.includes(value) }));
  const mayExport = h("input", { type: "checkbox", checked: role?.export ?? true });
  const exportChange = changesIn(() => ({ export: mayExport.checked }));
  const fields = fieldRights(objects, role?.field_levels);
  const levelSelects = (title, levels, options) =>
    Object.keys(VERBS).map((verb) => select(options, levels?.[verb] ?? Object.keys(options)[0], { name: verb, "aria-label": `${title}: ${VERBS[verb]}` }));
  const fallback = t("Default");
  const defaults = levelSelects(fallback, role?.levels, LEVELS);
  const inherit = { default: fallback, ...LEVELS };
  const overrides = objects.map((object) => [object, levelSelects(object.name, role?.object_levels[object.slug], inherit)]);
  const chosen = (selects) => Object.fromEntries(selects.map((one) => [one.name, one.value]));
  const permissionChanges = changesIn(() => Object.fromEntries(boxes.map((box) => [box.value, box.checked])));
  const levelChanges = changesIn(() => chosen(defaults));
  const objectChanges = overrides.map(([{ slug }, selects]) => ({ slug, selects, changes: changesIn(() => chosen(selects)) }));
  const levelSettings = (now) => {
    const settings = (selects, levelsOf) =>
      selects.map((control) => {
        const level = (one) => levelsOf(one)?.[control.name] ?? "default";
        return { name: control.ariaLabel, control, seen: level(role), now: level(now) };
      });
    return [...settings(defaults, (one) => one.levels), ...overrides.flatMap(([{ slug }, selects]) => settings(selects, (one) => one.object_levels[slug]))];
  };
  const submit = async () => {
    const roleName = role?.name ?? name.value.trim();
    const [path, now] = [`/roles/${encodeURIComponent(roleName)}`, await currentRole(roleName)];
    if (!role) refuseTaken(roleName, now);
    else if (now) await settleSettings(levelSettings(now));
    const touched = objectChanges.filter(({ changes }) => !isEmpty(changes()));
    const byObject = Object.fromEntries(touched.map(({ slug, selects, changes }) => [slug, role ? changes() : chosen(selects)]));
    if (role) {
      const body = { permissions: permissionChanges(), levels: levelChanges(), object_levels: byObject, field_levels: fields.changes() };
      if (![...Object.values(body), exportChange()].every(isEmpty)) await request("PATCH", path, { body: { ...body, ...exportChange() } });
    } else {
      const permissions = boxes.filter((box) => box.checked).map((box) => box.value);
      await request("PUT", path, { body: { permissions, levels: chosen(defaults), object_levels: byObject, field_levels: fields.changes(), export: mayExport.checked } });
    }
    done();
  };
  const rows = [[h("strong", null, fallback), ...defaults], ...overrides.map(([object, selects]) => [userText(object.name), ...selects])];
  dialog(
    role ? userText(role.name) : t("New role"),
    [
      !role && labelled(NAME, name),
      h(".columns", null, boxes.map((box) => h("label.check", null, box, PERMISSIONS[box.value])), h("label.check", null, mayExport, t("Export records"))),
      listTable([t("Records of"), ...Object.values(VERBS)], rows),
      objects.length > 0 && fields.element,
    ],
    { submit, kind: "wide" },
  );
}

async function allOf(path, cursor) {
  const { items, next_cursor: next } = await get(path, { cursor });
  return next ? [...items, ...(await allOf(path, next))] : items;
}

export function page({ app }) {
  const content = h(".stack.people");
  const refresh = load(content, async () => {
    const [members, roles] = await Promise.all([allOf("/members"), allOf("/roles")]);
    const known = { roles, members, objects: app.objects };
    const names = new Map(members.map((member) => [member.external_id, member.name]));
    const edit = (name, open) => iconButton("edit", t("Edit {name}", { name }), open);
    const memberRow = (member) => [
      h("strong", null, userText(member.name)),
      member.email && h("bdi", { dir: "ltr" }, member.email),
      userText(member.role),
      member.manager && userText(names.get(member.manager)),
      member.status === "active" ? badge(t("Active"), "accent") : badge(tc("member", "Suspended"), "warning"),
      h(".row-actions", null, edit(member.name, () => memberForm(member, known, refresh))),
    ];
    const roleRow = (role) => {
      const submit = () => send("DELETE", `/roles/${encodeURIComponent(role.name)}`).then(refresh);
      const label = t("Delete {name}", { name: role.name });
      const remove = () => dialog(label, null, { submit, submitLabel: VERBS.delete, tone: "danger" });
      const unused = !members.some((member) => member.role === role.name);
      return [
        h("strong", null, userText(role.name)),
        ...Object.keys(VERBS).map((verb) => LEVELS[role.levels[verb]]),
        exceptions(role, app.objects),
        t("{part} of {whole}", { part: role.permissions.length + role.export, whole: Object.keys(PERMISSIONS).length + 1 }),
        h(".row-actions", null, unused && iconButton("trash", label, remove), edit(role.name, () => roleForm(role, known, refresh))),
      ];
    };
    const section = (title, label, add) => h("header.page-header", null, h("h2", null, title), actionButton("button", [icon("plus"), label], add));
    return [
      section(t("Members"), t("New member"), () => memberForm(null, known, refresh)),
      listTable([NAME, t("Email"), t("Role"), t("Manager"), t("Status"), null], members.map(memberRow)),
      section(t("Roles"), t("New role"), () => roleForm(null, known, refresh)),
      listTable([NAME, ...Object.values(VERBS), t("Except"), t("Permissions"), null], roles.map(roleRow)),
    ];
  });
  return [pageHeader(t("Members and roles")), content];
}
