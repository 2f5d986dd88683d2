"""A role is changed in part, and a level that is left on default follows the role's own."""

from tests.support.clients import refusal

VERBS = ("read", "create", "update", "delete")
ALL, NONE = dict.fromkeys(VERBS, "all"), dict.fromkeys(VERBS, "none")


def deals(person):
    return next(one for one in person.get("/objects")["items"] if one["name"] == "Deals")


def patch(person, role, **changes):
    return person.send("PATCH", f"/roles/{role}", json=changes)


def test_r5_each_verb_on_default_follows_the_defaults_down_and_up(crm):
    slug = deals(crm.admin)["slug"]
    for fixed in VERBS:
        cells = dict.fromkeys(VERBS, "default") | {fixed: "own"}
        crm.admin.put("/roles/viewer", levels=ALL, object_levels={slug: cells})
        for defaults in (NONE | {"read": "own"}, ALL):
            assert patch(crm.admin, "viewer", levels=defaults)["object_levels"] == {slug: cells}
            assert deals(crm.viewer)["levels"] == defaults | {fixed: "own"}
    assert patch(crm.admin, "viewer", object_levels={slug: {"delete": "default"}})["object_levels"] == {}


def test_r5_a_role_as_release_1_stored_it_reads_as_before(crm):
    slug = deals(crm.admin)["slug"]
    crm.tamper(
        """UPDATE identity.role SET object_levels = (
            SELECT jsonb_build_object(id, '{"read": "own", "create": "none", "update": "own", "delete": "none"}'::jsonb)
            FROM workspace.object WHERE tenant_id = %(tenant)s AND name = 'Deals')
        WHERE tenant_id = %(tenant)s AND name = 'viewer'"""
    )
    patch(crm.admin, "viewer", levels=ALL)
    assert deals(crm.viewer)["levels"] == NONE | {"read": "own", "update": "own"}

    crm.admin.put("/roles/viewer", levels=ALL, object_levels={slug: {"read": "all"}})
    assert deals(crm.viewer)["levels"] == NONE | {"read": "all"}


def test_r5_a_default_gives_a_reader_no_right_to_start_a_task(crm):
    patch(crm.admin, "viewer", object_levels={deals(crm.admin)["slug"]: {"read": "own"}})
    assert refusal(crm.viewer.post, "/tasks", goal="Tidy up").code == "forbidden"


def test_p7_a_role_is_changed_in_part(crm):
    slug = deals(crm.admin)["slug"]
    patch(crm.admin, "viewer", permissions={"agent.manage": True, "object.create": True})
    patch(crm.admin, "viewer", object_levels={slug: {"update": "own"}})
    patch(crm.admin, "viewer", permissions={"object.create": False}, levels={"create": "own"})
    patch(crm.admin, "viewer", object_levels={slug: {"delete": "own"}})
    assert crm.viewer.get("/me")["permissions"] == ["agent.manage"]
    assert deals(crm.viewer)["levels"] == dict.fromkeys(VERBS, "own") | {"read": "all"}

    assert refusal(patch, crm.viewer, "viewer", levels=ALL).code == "forbidden"
    assert refusal(patch, crm.admin, "gone", levels=ALL).code == "unknown_role"
    assert refusal(patch, crm.admin, "viewer", levels={"read": "default"}).status == 422
    assert refusal(patch, crm.admin, "viewer", object_levels={"gone": {}}).code == "not_found"
    assert refusal(patch, crm.admin, "admin", permissions={"member.manage": False}).code == "last_manager"
