"""Dates named from today, and dates with no year."""

from datetime import UTC, date, datetime

import pytest

from countersign.workspace.query import periods
from countersign.workspace.values import BadValue, Conventions
from countersign.workspace.values.dates import read_date
from tests.support.clients import refusal
from tests.support.queries import read_at, where

TODAY = date(2024, 3, 31)
CONVENTIONS = Conventions("SA", datetime(2026, 12, 27, tzinfo=UTC))


@pytest.mark.parametrize(
    ("phrases", "first", "last"),
    [
        (["1 year ago", "a year ago", "قبل سنة", "منذ عام واحد"], "2023-03-31", "2023-03-31"),
        (["3 months ago", "Three months ago", "منذ 3 أشهر", "قبل ثلاثة شهور"], "2023-12-31", "2023-12-31"),
        (["a month ago", "قبل شهر"], "2024-02-29", "2024-02-29"),
        (["2 weeks ago", "14 days ago", "قبل أسبوعين", "منذ ١٤ يومًا"], "2024-03-17", "2024-03-17"),
        (["in 2 days", "2 days from now", "بعد يومين"], "2024-04-02", "2024-04-02"),
        (["last 2 months", "آخر شهرين", "الشهرين الماضيين"], "2024-01-31", "2024-03-31"),
        (["past 3 years", "آخر ٣ سنوات"], "2021-03-31", "2024-03-31"),
        (["next 3 weeks", "الـ ٣ أسابيع القادمة"], "2024-03-31", "2024-04-21"),
        (["last year", "السنة الماضية"], "2023-01-01", "2023-12-31"),
    ],
)
def test_q3_distances_from_today_are_read_in_both_languages(phrases, first, last):
    for phrase in phrases:
        assert [str(day) for day in periods.days(phrase, TODAY, "sunday")] == [first, last], phrase


@pytest.mark.parametrize("phrase", ["اليوم التالي", "آخر الشهر", "بعد غد", "years ago", "in 3 moons"])
def test_q3_other_words_are_not_taken_for_a_distance(phrase):
    assert periods.days(phrase, TODAY, "sunday") is None


def test_q3_between_takes_a_period_and_a_view_stays_relative(crm):
    for day in ("2040-12-31", "2041-05-09", "2041-05-10", "2042-05-31"):
        crm.admin.tool("create_record", object="Deals", values={"Name": day, "Close date": day})

    def found(day, **query):
        page = read_at(
            crm, "admin", datetime(2042, 5, day, tzinfo=UTC), "query_data", object="Deals", **query
        )
        return [one["values"]["Name"] for one in page["records"] if one["values"]["Name"][0] == "2"]

    for period in ("this month", ["هذا الشهر"], "next 3 weeks"):
        assert found(10, filters=where("Close date", "between", period)) == ["2042-05-31"]
    assert found(10, filters=where("Close date", "lt", "last year")) == ["2040-12-31"]
    crm.admin.tool("create_view", object="Deals", name="Old", filters=where("Close date", "lt", "1 year ago"))
    assert found(10, view="Old") == ["2040-12-31", "2041-05-09"]
    assert found(11, view="Old") == ["2040-12-31", "2041-05-09", "2041-05-10"]

    for op, value, said in [
        ("between", "1 year ago", "or one period"),
        ("between", ["2042-01-01"], "or one period"),
        ("lt", "9999 years ago", "outside the calendar"),
    ]:
        assert said in refusal(crm.admin.values, "Deals", filters=where("Close date", op, value)).told


@pytest.mark.parametrize(
    ("given", "example", "day"),
    [
        ("١٥ رمضان", "15 رمضان 1448", "2027-02-22"),
        ("الاثنين 15 من شهر رمضان", "15 رمضان 1448", "2027-02-22"),
        ("1st of Muharram", "1 Muharram 1449", "2027-06-06"),
        ("December 27", "2026-12-27", "2026-12-27"),
        ("29 فبراير", "2028-02-29", "2028-02-29"),
    ],
)
def test_q4_a_date_with_no_year_is_refused_with_the_next_one_in_full(given, example, day):
    with pytest.raises(BadValue, match=f'missing its year. Hijri dates are converted.*"{example}"'):
        read_date(given, CONVENTIONS)
    assert str(read_date(example, CONVENTIONS)) == day


def test_q4_a_day_that_no_year_has_gets_no_example():
    with pytest.raises(BadValue, match="not a day of the calendar"):
        read_date("31 رمضان", CONVENTIONS)


def test_q4_the_refusal_reaches_the_caller_in_arabic_too(crm):
    args = {"object": "Deals", "values": {"Name": "توصيل", "Close date": "١٥ رمضان"}}
    refused = refusal(crm.sales.post, "/tools/create_record?language=ar", **args)
    assert "السنة ناقصة" in refused.message
    assert '"15 رمضان 14' in refused.message
    assert "missing its year" in refused.details["english"]
