from datetime import UTC, datetime
from uuid import uuid4
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from countersign.workspace import values
from countersign.workspace.structure import Field, Option

NOW = datetime(2026, 4, 13, 22, 30, tzinfo=UTC)
RIYADH = values.Conventions("SA", NOW.astimezone(ZoneInfo("Asia/Riyadh")))
LOS_ANGELES = values.Conventions("US", NOW.astimezone(ZoneInfo("America/Los_Angeles")))
TYPES = "text long_text number SAR percent boolean date datetime select multi_select email phone url"


def field(kind):
    money = {"type": "currency", "currency": kind} if kind.isupper() else {"type": kind}
    options = (Option(id="a", name="Won"), Option(id="b", name="مؤجل"))
    return Field(id=uuid4(), object_id=uuid4(), name="F", slug="f", options=options, **money)


def shown(kind, text, conventions=RIYADH):
    return values.show(field(kind), values.read(field(kind), text, conventions), conventions)


@pytest.mark.parametrize(
    ("kind", "spellings", "expected"),
    [
        ("number", ["1,200.50", "$1,200.50", "١٬٢٠٠٫٥", "1 200.5", "1'200.5", "1.2005e3"], "1200.5"),
        ("number", ["(75)", "75-", "−75", "-$75", "$-75", "$(75.00)", "(75) SAR"], "-75"),
        ("SAR", ["50k", "٥٠ ألف ريال", "SR 50,000", "50000 ر.س.‏", "ر.س 50000", "sar50000"], "50000.00"),
        ("KWD", ["12.345", "KD 12.345", "١٢٫٣٤٥ د.ك"], "12.345"),
        ("percent", ["12.5%", "١٢٫٥٪", "12.5"], "12.5"),
        ("boolean", ["Yes", "TRUE", "نعم", "١"], True),
        ("date", ["25/03/2026", "3/25/26", "٢٠٢٦/٣/٢٥م", "20260325", "2026-03-25 00:00:00"], "2026-03-25"),
        ("date", ["25-Mar-26", "Wed, March 25th, 2026", "٢٥ مارس ٢٠٢٦", "25 آذار 2026"], "2026-03-25"),
        ("date", ["1447/09/01هـ", "1/9/1447 AH", "١ رمضان ١٤٤٧", "1 Ramadan 1447"], "2026-02-18"),
        (
            "datetime",
            ["2026-03-25T11:30Z", "25/3/2026 2:30 PM", "٢٥ مارس ٢٠٢٦ ٢:٣٠ م", "2026-03-25 06:30:00-05:00"],
            "2026-03-25T14:30:00+03:00",
        ),
        ("datetime", ["tomorrow at 12am", "2026-04-15"], "2026-04-15T00:00:00+03:00"),
        ("select", ["موجل", "مُؤجل"], "مؤجل"),
        ("multi_select", ["won، موجل", ["مؤجل", "Won"]], ["Won", "مؤجل"]),
        ("email", [" a@b.example", "mailto:a@b.example"], "a@b.example"),
        ("phone", ["٠٥٠٠٠٠٠٠٠١", "00966 50 000 0001", "966500000001"], "+966500000001"),
        ("url", ["b.example/x"], "https://b.example/x"),
    ],
)
def test_values_are_read_as_people_type_them(kind, spellings, expected):
    assert [shown(kind, text) for text in spellings] == [expected] * len(spellings)


@pytest.mark.parametrize(
    ("kind", "text", "reason"),
    [
        ("number", "1,20", "decimal mark"),
        ("number", "10²", "not a number"),
        ("number", "(-5)", "not a number"),
        ("number", "1e99", "38 digits"),
        ("SAR", "$5", "not in SAR"),
        ("percent", "$5", "money"),
        ("date", "04/03/2026", "2026-03-04 or 2026-04-03"),
        ("date", "25/03/26", "2025-03-26 or 2026-03-25"),
        ("date", "25 Mar 60", "centuries"),
        ("date", "1447-09-01", "Hijri"),
        ("date", "31 رمضان 1447", "Umm al-Qura"),
        ("date", "Monday 25 March 2026", "weekday"),
        ("date", "2026-03-25 14:30", "time of day"),
        ("datetime", "2026-03-25 13:00 pm", "time of day"),
        ("datetime", "2026-03-08 02:30", "clocks change"),
        ("datetime", "2026-11-01 01:30", "clocks change"),
        ("phone", "9.66501E+11", "lost digits"),
    ],
)
def test_what_would_need_a_guess_or_lose_something_is_refused(kind, text, reason):
    with pytest.raises(values.BadValue, match=reason):
        shown(kind, text, LOS_ANGELES)


def test_w6_tomorrow_is_the_users_own_and_a_stored_date_reads_the_same_everywhere():
    assert shown("date", "tomorrow", RIYADH) == shown("date", "غدًا", RIYADH) == "2026-04-15"
    assert shown("date", "tomorrow", LOS_ANGELES) == "2026-04-14"
    assert (
        values.show(field("date"), values.read(field("date"), "tomorrow", RIYADH), LOS_ANGELES)
        == "2026-04-15"
    )


def test_w7_money_is_stored_in_ordinary_units_and_never_rounded(team):
    fields = [{"name": code, "type": "currency", "currency": code} for code in ("KWD", "SAR")]
    team.admin.tool("create_object", name="Fees", fields=fields)
    for sar in (0.1, "0.125"):
        team.admin.tool("create_record", object="Fees", values={"KWD": 12.345, "SAR": sar})
    assert team.admin.values("Fees") == [{"KWD": "12.345", "SAR": "0.10"}, {"KWD": "12.345", "SAR": "0.125"}]


PIECES = [*"019٣-/.,: ()%$e٫", "12", "2026", "1447", "هـ", "mar", "pm", "t", "+03", "k"]


@given(st.lists(st.sampled_from(PIECES), max_size=9).map("".join))
def test_any_text_is_refused_or_shown_in_a_form_that_reads_back_the_same(text):
    for kind in TYPES.split():
        try:
            once = shown(kind, text)
        except values.BadValue:
            continue
        assert shown(kind, once) == once
