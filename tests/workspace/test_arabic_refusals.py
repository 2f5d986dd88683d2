from tests.support.clients import refusal


def test_the_commonest_refusals_of_a_direct_edit_come_in_the_language_asked_for(crm):
    crm.admin.tool("update_field", object="العميل", field="الاسم", required=True, unique=True)
    cases = [
        (crm.admin, "delete_record", {"record": "#9"}, 'لا يوجد في العميل سجل "#9".'),
        (
            crm.admin,
            "delete_field",
            {"field": "س"},
            'لم يُعثر على حقل باسم "س". المتاح: الاسم, المدينة, الجوال.',
        ),
        (
            crm.admin,
            "create_record",
            {"values": {"الجوال": "س"}},
            'القيمة \u2068"س"\u2069 لا تناسب الحقل \u2068الجوال\u2069: ليست رقم هاتف.',
        ),
        (crm.admin, "create_record", {"values": {"المدينة": "أبها"}}, "يلزم إدخال قيمة في: الاسم."),
        (
            crm.admin,
            "create_record",
            {"values": {"الاسم": "شركة النخيل"}},
            'الحقل الاسم لا يقبل التكرار، والقيمة "شركة النخيل" في سجل آخر.',
        ),
        (crm.viewer, "delete_record", {"record": "#1"}, "لا يسمح دورك بحذف سجلات العميل."),
        (crm.sales, "delete_field", {"field": "المدينة"}, "ليست لدورك الصلاحية \u2068object.update\u2069."),
    ]
    for person, tool, args, message in cases:
        english = refusal(person.post, f"/tools/{tool}", object="العميل", **args)
        arabic = refusal(person.post, f"/tools/{tool}?language=ar", object="العميل", **args)
        assert (arabic.status, arabic.code, arabic.message) == (english.status, english.code, message)
        assert arabic.details == {**(english.details or {}), "english": english.message}
