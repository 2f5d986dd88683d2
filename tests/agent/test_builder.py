import pytest

from countersign.models.offline import blueprints
from tests.support.cards import codes
from tests.support.clients import refusal
from tests.support.model import call

ESTATE = blueprints.real_estate(in_arabic=False)


def build(person, model, blueprint, message="build me a real-estate system"):
    model.will(call("route", agent="workspace_builder"), call("build_workspace", **blueprint))
    return person.chat(message, agent=None)


def structure(team):
    return [
        team.count(f"workspace.{kind} WHERE NOT deleted") for kind in ("object", "field", "relation", "view")
    ]


def test_a_whole_system_is_one_readable_card_and_one_change_to_undo(team, model):
    paused = build(team.admin, model, ESTATE)

    [write] = paused["confirmation"]["writes"]
    card = {line["field"]: line["after"] for line in write["preview"]["changes"]}
    assert write["label"] == "Build Properties, Buyers, Viewings"
    assert len(card) == 3 + 11 + 2 * 2 + 2
    assert card["Properties: Status"] == "select (Available, Reserved, Sold)"
    assert card["Viewings: Buyer"] == "one record of Buyers"
    assert card["Viewings: view This week"] == "Type: table; Filters: Date = this week"
    assert structure(team) == [0, 0, 0, 0]

    done = team.admin.approve(paused)

    assert [change["label"] for change in done["changes"]] == [write["label"]]
    assert structure(team) == [3, 11, 2, 2]
    team.admin.tool("undo_change", change=done["changes"][0]["change"])
    assert structure(team) == [0, 0, 0, 0]


def test_an_arabic_request_gets_an_arabic_card(team, model):
    paused = build(team.admin, model, blueprints.real_estate(in_arabic=True), "ابنِ لي نظامًا عقاريًا")

    assert (
        paused["confirmation"]["writes"][0]["label"]
        == "بناء \u2068العقارات\u2069، \u2068المشترون\u2069، \u2068المعاينات\u2069"
    )


def test_a_fault_in_the_last_part_is_named_and_nothing_is_built(team, model):
    broken = {**ESTATE, "views": [{"object": "Buyers", "name": "Board", "type": "kanban"}]}

    assert build(team.admin, model, broken)["confirmation"] is None

    assert model.results[0]["error"]["message"].startswith("The view Board: ")
    assert refusal(team.admin.tool, "build_workspace", **broken).code == "invalid_view"
    assert refusal(team.admin.tool, "build_workspace").code == "invalid_arguments"
    assert structure(team) == [0, 0, 0, 0]


def test_nothing_is_built_if_a_name_was_taken_while_the_card_waited(team, model):
    paused = build(team.admin, model, ESTATE)
    team.admin.tool("create_object", name="viewings", fields=[{"name": "Name", "type": "text"}])

    assert team.admin.approve(paused)["changes"] == []

    assert codes(model) == ["stale"]
    assert structure(team) == [1, 1, 0, 0]


def test_a_blueprint_may_relate_to_an_object_that_exists(crm):
    relation = {"source_object": "Buyers", "target_object": "Companies", "cardinality": "many_to_one"}

    crm.admin.tool("build_workspace", objects=ESTATE["objects"], relations=[relation])

    assert "Buyers" in [
        column["name"] for column in crm.admin.tool("list_views", object="Companies")["table"]
    ]


@pytest.mark.parametrize(
    ("permissions", "update", "allowed"),
    [
        (["relation.update"], "all", []),
        (["object.create"], "all", ["objects", "views"]),
        (["object.create", "relation.update"], "own", ["objects", "relations"]),
    ],
)
def test_each_part_needs_its_own_permission(team, permissions, update, allowed):
    team.tamper(
        """UPDATE identity.role SET permissions = %(permissions)s, levels = %(levels)s
        WHERE tenant_id = %(tenant)s AND name = 'sales'""",
        permissions=permissions,
        levels=f'{{"read": "all", "update": "{update}"}}',
    )
    for part, given in ESTATE.items():
        blueprint = {"objects": ESTATE["objects"], part: given}
        if part in allowed:
            assert team.sales.preview("build_workspace", **blueprint)["changes"]
        else:
            assert refusal(team.sales.tool, "build_workspace", **blueprint).code == "forbidden"


def test_each_agent_has_only_its_own_writes(crm, model):
    model.will(call("create_field", object="Deals", name="Budget", type="number"))
    crm.admin.chat("add a budget", agent="workspace_builder")
    assert codes(model) == ["unknown_tool"]

    model.will(call("build_workspace", **ESTATE))
    crm.admin.chat("build it", agent="units")
    assert codes(model) == ["unknown_tool"]
