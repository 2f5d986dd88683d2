import re
from pathlib import Path

import pytest

from countersign import models
from countersign.models.offline import OfflineModel, rules
from countersign.models.offline.phrases import Scene
from countersign.workspace.query import queries

PAGE = (Path(__file__).parents[2] / "docs/reference/offline.md").read_text(encoding="utf-8")
DOCUMENTED = re.findall(r"^\| (\w+) \| `(.+)` \| `(.+)` \|$", PAGE, re.MULTILINE)
NEED_A_SCENE = {"import_records", "merge_records"}  # a file, or two records that are alike
IN_HELP = [(rule.tool, *rule.examples) for rule in rules.RULES if rule.examples]


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    monkeypatch.setattr(models, "configured_model", OfflineModel)


@pytest.mark.parametrize("table", [DOCUMENTED, IN_HELP], ids=["docs", "help"])
def test_every_example_runs_its_tool(crm, table):
    crm.admin.tool(
        "create_relation", source_object="Deals", target_object="Contacts", cardinality="many_to_one"
    )
    looked_up = {rule.lookup.tool for rule in rules.RULES if rule.lookup}
    assert {row[0] for row in table} == {rule.tool for rule in rules.RULES} - NEED_A_SCENE
    with crm.admin.socket() as socket:
        # Field changes go last: other examples count on the old names and rules.
        for tool, *examples in sorted(table, key=lambda row: row[0] == "update_field"):
            for example, done in zip(examples, ["Done.", "تم."], strict=True):
                socket.send("chat", message=example)
                frames = socket.until("done")
                if card := frames[-1]["turn"]["confirmation"]:
                    socket.send("resume", confirmation_id=card["confirmation_id"], approved=True)
                    frames = socket.until("done")
                    assert (frames[-1]["turn"]["reply"], len(frames[-1]["turn"]["changes"])) == (done, 1)
                used = [(one["tool"], one["error_code"]) for one in frames if one["type"] == "tool"]
                assert (used[-1:], frames[-1]["turn"]["status"]) == ([(tool, None)], "completed"), example
                assert {name for name, _ in used[:-1]} <= looked_up
    assert "مؤسسة الإبداع" in str(crm.admin.values("العميل"))


def where(field, op, value):
    return {"filters": [{"field": field, "op": op, "value": value}]}


@pytest.mark.parametrize(
    ("message", "arguments"),
    [
        ("add a budget field", {"object": "Contacts", "name": "budget", "type": "currency"}),
        ("Please add a Budget field to Deals.", {"name": "Budget", "type": "currency"}),
        ("add a date field to Deals", {"name": "date", "type": "date"}),
        ("add field Time to close to Deals as number", {"name": "Time to close", "type": "number"}),
        ("show Deals where GICS Sector is Oil and Gas", where("GICS Sector", "eq", "Oil and Gas")),
        ('show Deals where Name is "what is over it"', where("Name", "eq", "what is over it")),
        ("show Deals where Name is Game over now", where("Name", "eq", "Game over now")),
        ("make Name not unique in Deals", {"field": "Name", "unique": False}),
        ("delete Made in Riyadh from Deals", {"record": "Made in Riyadh"}),
        ("add a Deals record with A = 1,200, B = Acme Inc.", {"values": {"A": "1,200", "B": "Acme Inc."}}),
        ("غير الاسم للسجل #١ في Deals الى مُؤسَّسةٌ", {"record": "#١", "values": {"الاسم": "مُؤسَّسةٌ"}}),
    ],
)
def test_names_and_values_are_passed_on_as_typed(message, arguments):
    command = rules.understand(message, Scene(["Deals", "Contacts"], page="Contacts"))
    assert command.arguments == {"object": "Deals", **arguments}


@pytest.mark.parametrize(
    "message",
    [
        "add a new field to Deals",
        "add a field to Deals",
        "create another field",
        "أضف حقلًا جديدًا إلى Deals",
        "أضف حقل إلى Deals",
    ],
)
def test_c11_a_field_with_no_name_is_asked_about(message):
    assert rules.understand(message, Scene(["Deals"], page="Deals")).rule.asks


@pytest.mark.parametrize(
    ("message", "name"),
    [
        ("add a new Newsletter field to Deals", "Newsletter"),
        ('add a "New" field', "New"),
        ("أضف حقلًا جديدًا باسم الحد", "الحد"),
    ],
)
def test_c11_a_new_field_with_a_name_is_proposed(message, name):
    assert rules.understand(message, Scene(["Deals"], page="Deals")).arguments["name"] == name


def test_c11_a_singular_finds_its_object_unless_another_has_that_name():
    scene = Scene(["Deals", "Companies", "Branches", "Cases", "Note", "Notes"], page=None)
    typed = ["deal", "company", "branch", "case", "note"]
    found = [rules.understand(f"export {name}", scene).arguments["object"] for name in typed]
    assert found == ["Deals", "Companies", "Branches", "Cases", "note"]


def test_c11_a_build_is_refused_for_the_role_and_gets_the_help_from_a_pinned_agent(crm):
    message = "build me a real-estate system"
    assert crm.sales.chat(message, agent=None)["reply"].startswith("Your role")
    assert "not a language model" in crm.admin.chat(message, agent="units")["reply"]


def test_c4_a_conversion_that_fails_says_how_to_go_on(crm):
    message = "convert Job title in Contacts to number"
    assert crm.admin.chat(message)["reply"].endswith("end with `and clear what fails`.")
    for again in (f"{message} and clear what fails", "حوّل Job title في Contacts إلى رقم وامسح ما يفشل"):
        [write] = crm.admin.chat(again)["confirmation"]["writes"]
        assert write["args"]["on_failure"] == "clear"


def test_anything_else_gets_the_help(crm):
    for message in ("tell me a joke", "delete all deals", "show " * 200):
        assert "not a language model" in crm.admin.chat(message)["reply"]
    assert "لست نموذجًا لغويًا" in crm.admin.chat("صباح الخير")["reply"]


def test_the_page_names_the_object_and_without_one_it_asks(crm):
    slug = next(one["slug"] for one in crm.admin.get("/objects")["items"] if one["name"] == "Deals")
    [write] = crm.admin.chat("add a budget field", object_slug=slug)["confirmation"]["writes"]
    assert write["label"] == "Add the field budget to Deals"
    assert crm.admin.chat("add a budget field")["reply"].startswith("Which object?")


def test_declined_stale_and_ambiguous_are_put_into_words(crm):
    assert crm.admin.decline(crm.admin.chat("delete #3 from Deals"))["reply"] == "Declined. Nothing changed."

    paused = crm.admin.chat("غير المدينة للسجل #1 في العميل إلى الدمام")
    crm.admin.tool("update_record", object="العميل", record="#1", values={"المدينة": "تبوك"})
    assert crm.admin.approve(paused)["reply"].endswith('\u2068المدينة\u2069 الآن \u2068"تبوك"\u2069.')

    crm.admin.tool("create_record", object="Deals", values={"Name": "Fleet [a](b)"})
    reply = crm.admin.chat("delete Fleet from Deals")["reply"]
    assert "\n- #1 Fleet tracking" in reply
    assert "\n- #6 Fleet \\[a](b)" in reply


@pytest.mark.parametrize(
    ("tool", "messages"),
    [
        ("create_field", ["Add a Budget field to Companies", "أضف حقل الميزانية إلى Companies"]),
        ("get_object_fields", ["What fields does Companies have?", "ما هي حقول Companies؟"]),
        ("build_workspace", ["Build me a real-estate system", "ابنِ لي نظام عقارات"]),
        ("list_objects", ["List objects", "اعرض الوحدات"]),
    ],
)
def test_the_consoles_suggestions_are_understood_as_typed(tool, messages):
    for message, language in zip(messages, ["en", "ar"], strict=True):
        command = rules.understand(message, Scene(["Companies"], page=None))
        assert (command.rule.tool, command.language) == (tool, language)
        assert command.arguments.get("object", "Companies") == "Companies"


def test_a_count_by_option_finds_its_field_and_says_when_it_is_capped(team, monkeypatch):
    status = {"name": "الحالة", "type": "select", "options": ["متاح", "مباع"]}
    team.admin.tool("create_object", name="الوحدات", fields=[status])
    for option in ("متاح", "متاح", "مباع"):
        team.admin.tool("create_record", object="الوحدات", values={"الحالة": option})
    assert team.admin.chat("كم وحدة متاحة عندنا؟")["reply"] == "عدد السجلات: 2."
    assert team.admin.chat("كم وحدة عندنا؟")["reply"] == "عدد السجلات: 3."
    assert team.admin.chat("اعرض الوحدات")["reply"].startswith("عدد السجلات: 3.")
    assert team.admin.chat("كم وحدة مؤجرة؟")["reply"].startswith("لم أجد حقلًا")
    monkeypatch.setattr(queries, "MAX_COUNTED", 1)
    assert team.admin.chat("كم وحدة متاحة عندنا؟")["reply"] == "عدد السجلات: أكثر من 1."


def test_sums_and_hits_are_put_into_words(crm):
    assert crm.sales.chat("sum Amount in Deals by Stage")["reply"] == (
        "Total: 85800.50 SAR\n\n- Lead: 76000.00 SAR\n- Proposal: 9800.50 SAR"
    )
    assert crm.admin.chat("search for freight")["reply"] == "Found:\n\n- Companies · #1 Dune Freight"
    assert crm.admin.chat("how many won deals")["reply"] == "1 record."
