from datetime import UTC, datetime
from uuid import uuid4

from countersign.db import transaction
from countersign.identity.callers import load_caller
from countersign.identity.members import actor_id
from countersign.messages import _, translate
from countersign.workspace.access import Workspace
from countersign.workspace.drafts import Draft
from countersign.workspace.history import previews
from countersign.workspace.values import TYPES

UNUSUAL_SCHEDULES = ["0 */2 * * *", "0 9 L * *", "0 9 * * 1#2", "0 9 1 * 1", "0 9 1 1 *"]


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
    assert (view["النوع"], view["الترتيب"]) == ("جدول", "\u2068الاسم تنازليًا\u2069")


def test_a_schedule_is_put_in_arabic_words_or_else_keeps_its_direction(crm):
    spec = {"name": "أسبوعي", "goal": "راجع", "action_target_object": "العميل"}
    for schedule, words in {
        "0 9 * * 1": "كل أسبوع يوم \u2068الاثنين\u2069 الساعة \u206809:00\u2069",
        "30 8,17 * * THU,7": "كل أسبوع يوم \u2068الأحد والخميس\u2069 الساعة \u206808:30 و17:30\u2069",
        "0,30 * * * *": "كل ساعة، عند الدقيقة \u20680 و30\u2069",
        "5 0 * * *": "كل يوم الساعة \u206800:05\u2069",
        "0 9 15,1 * *": "كل شهر يوم \u20681 و15\u2069 الساعة \u206809:00\u2069",
        **{other: f"حسب الجدول \u2068{other}\u2069" for other in UNUSUAL_SCHEDULES},
    }.items():
        card = preview(crm, "create_automation", **spec, schedule=schedule)[1]
        assert card["متى"] == f"{words} (\u2068Asia/Riyadh\u2069)"


def draft_in(language, tx, team):
    caller = load_caller(tx, actor_id(team.id, "admin")).model_copy(update={"language": language})
    return Draft(Workspace(tx, caller, datetime.now(UTC)), uuid4(), {})


def test_a_custom_tool_of_release_1_still_brings_its_own_words_and_reads_fields(crm):
    with transaction(crm.id) as tx:
        for language, words in {"en": "Discount", "ar": "خصم"}.items():
            draft = draft_in(language, tx, crm)
            deals = draft.object("Deals")
            draft.describe(deals, "Discount", "خصم")
            draft.warn(english="Discount", arabic="خصم")
            draft.warn("English only")
            assert (draft.label, draft.say("Discount", "خصم")) == (words, words)
            assert draft.preview.warnings == [words, "English only"]
            assert draft.structure.fields(deals) == draft.fields(deals)


def test_the_isolates_around_names_are_no_part_of_what_binds_a_card(team):
    with transaction(team.id) as tx:
        isolated, bare = draft_in("ar", tx, team), draft_in("ar", tx, team)
    isolated.describe(None, _("Delete {record} from {object}", record='"Acme" (#2)', object="Deals"))
    isolated.warn(_("These views use it: {views}.", views="Open"))
    bare.describe(None, 'حذف "Acme" من Deals')
    bare.warn("تستخدمها طرق العرض هذه: Open.")
    assert isolated.preview != bare.preview
    assert previews.fingerprint(isolated) == previews.fingerprint(bare)
