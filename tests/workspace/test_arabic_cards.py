from countersign.messages import translate
from countersign.workspace.values import TYPES

UNUSUAL_SCHEDULES = ["0 * * * *", "0 9 L * *", "0 9 * * 1#2", "0 9 1 * 1", "0 9 1 1 *"]


def preview(team, tool, **args):
    shown = team.admin.post(f"/tools/{tool}?dry_run=true&language=ar", **args)
    return shown["label"], {change["field"]: change["after"] for change in shown["changes"]}


def test_types_and_orders_are_named_in_arabic(crm):
    assert not any(translate(field_type.label, "ar").isascii() for field_type in TYPES.values())
    assert preview(crm, "change_field_type", object="العميل", field="المدينة", type="long_text") == (
        "تغيير نوع الحقل \u2068المدينة\u2069 في \u2068العميل\u2069 إلى نص طويل",
        {"المدينة": "نص طويل"},
    )
    _, view = preview(
        crm, "create_view", object="العميل", name="ع", sort=[{"field": "الاسم", "direction": "desc"}]
    )
    assert (view["النوع"], view["الترتيب"]) == ("جدول", "الاسم تنازليًا")


def test_a_schedule_is_put_in_arabic_words_or_else_keeps_its_direction(crm):
    spec = {"name": "أسبوعي", "goal": "راجع", "action_target_object": "العميل"}
    for schedule, words in {
        "0 9 * * 1": "كل أسبوع يوم الاثنين الساعة 09:00",
        "30 8,17 * * THU,7": "كل أسبوع يوم الأحد والخميس الساعة 08:30 و17:30",
        "5 0 * * *": "كل يوم الساعة 00:05",
        "0 9 15,1 * *": "كل شهر يوم 1 و15 الساعة 09:00",
        **{other: f"حسب الجدول \u2066{other}\u2069" for other in UNUSUAL_SCHEDULES},
    }.items():
        card = preview(crm, "create_automation", **spec, schedule=schedule)[1]
        assert card["متى"] == f"{words} (Asia/Riyadh)"
