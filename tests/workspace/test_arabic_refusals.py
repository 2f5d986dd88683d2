import re

from tests.support.clients import refusal
from tests.support.things import VALUE, things


def test_the_commonest_refusals_of_a_direct_edit_come_in_the_language_asked_for(crm):
    crm.admin.tool("update_field", object="العميل", field="الاسم", required=True, unique=True)
    cases = [
        (crm.admin, "delete_record", {"record": "#9"}, 'لا يوجد في \u2068العميل\u2069 سجل \u2068"#9"\u2069.'),
        (
            crm.admin,
            "delete_field",
            {"field": "س"},
            'لم يُعثر على حقل باسم \u2068"س"\u2069. المتاح: \u2068الاسم\u2069، \u2068المدينة\u2069، \u2068الجوال\u2069.',
        ),
        (
            crm.admin,
            "create_record",
            {"values": {"الجوال": "س"}},
            'القيمة \u2068"س"\u2069 لا تناسب الحقل \u2068الجوال\u2069: ليست رقم هاتف.',
        ),
        (
            crm.admin,
            "create_record",
            {"values": {"المدينة": "أبها"}},
            "يلزم إدخال قيمة في: \u2068الاسم\u2069.",
        ),
        (
            crm.admin,
            "create_record",
            {"values": {"الاسم": "شركة النخيل"}},
            'الحقل \u2068الاسم\u2069 لا يقبل التكرار، والقيمة \u2068"شركة النخيل"\u2069 في سجل آخر.',
        ),
        (crm.viewer, "delete_record", {"record": "#1"}, "لا يسمح دورك بحذف سجلات \u2068العميل\u2069."),
        (crm.sales, "delete_field", {"field": "المدينة"}, "لا يسمح لك دورك بتغيير الوحدات والحقول."),
    ]
    for person, tool, args, message in cases:
        english = refusal(person.post, f"/tools/{tool}", object="العميل", **args)
        arabic = refusal(person.post, f"/tools/{tool}?language=ar", object="العميل", **args)
        assert (arabic.status, arabic.code, arabic.message) == (english.status, english.code, message)
        assert arabic.details == {**(english.details or {}), "english": english.message}


def test_advice_for_a_model_and_what_a_form_needs_are_kept_out_of_the_sentence(team):
    things(team, ["1", "call me"])
    refused = refusal(team.admin.post, "/tools/change_field_type?language=ar", **VALUE, type="number")
    assert "on_failure" in refused.advice and "on_failure" not in refused.details["english"]
    assert refused.details["failed"] == 1
    assert not english_outside_names(refused.message)


def test_a_fault_keeps_its_language_and_details_inside_a_row_a_blueprint_or_an_undo(team):
    things(team, ["Red"], "select", options=["Red", "Blue"])
    edit = {"object": "Things", "record": "t1"}
    first = team.admin.tool("update_record", **edit, values={"Name": "t1", "Value": "Blue"})["change"]
    team.admin.tool("update_record", **edit, values={"Value": None})
    kanban = {"object": "Things", "name": "Board", "type": "kanban", "group_by": "Name"}
    for tool, args, choices in [
        ("import_records", {"object": "Things", "text": "Name,Value\nt2,Green"}, ["Red", "Blue"]),
        ("build_workspace", {"views": [kanban]}, ["Value"]),
        ("undo_change", {"change": first}, None),
    ]:
        refused = refusal(team.admin.post, f"/tools/{tool}?language=ar", **args)
        assert not english_outside_names(refused.message), refused.message
        assert refused.details.get("choices") == choices


def english_outside_names(text):
    return re.findall("[A-Za-z]+", re.sub("\u2068.*?\u2069", "", text))
