"""Who is emailed a chart, how often, and what the mail holds."""

from datetime import UTC, datetime, timedelta

import pytest

from countersign.notifications import delivery
from countersign.reports import schedules, sending
from tests.support.cards import at_once
from tests.support.charts import DEALS, save, with_pipeline
from tests.support.clients import refusal
from tests.support.mail import body, mails

USERS = ["admin", "sales", "viewer"]


def address(team, user):
    return f"{user}@{team.name}.example"


def email(person, view="Forecast", **args):
    return person.tool("email_report", **DEALS, view=view, **args)["change"]


@pytest.fixture
def shop(crm):
    for table in ("report_schedule", "report_mail"):  # other tests' workspaces share the tick
        crm.tamper(f"DELETE FROM workspace.{table}")
    for user in USERS:
        crm.member(user, email=address(crm, user))
    save(with_pipeline(crm).admin)
    email(crm.admin, schedule="0 9 * * MON", recipients=USERS)
    return crm


def fall_due(weeks=1):
    return schedules.queue_due(datetime.now(UTC) + timedelta(weeks=weeks))


def tick(weeks=1):
    fall_due(weeks)
    return sending.send_due()


def received(team):
    return [len(mails(team.stack, address(team, user))) for user in USERS]


def last_mail(team, user):
    return mails(team.stack, address(team, user))[-1]


def test_each_recipient_gets_their_own_figures_in_their_own_language_and_zone(shop):
    shop.member("sales", language="ar", time_zone="Asia/Tokyo")
    assert tick() == 3
    whole, own = last_mail(shop, "admin"), last_mail(shop, "sales")
    assert whole["Subject"] == "Report: Forecast"
    assert "Overall: 269,300.50 SAR" in body(whole)
    assert "March 2031: Lead: 76,000.00 SAR; Proposal: 9,800.50 SAR;" in body(whole)
    for text in (body(own), body(own, "html")):
        assert all(part in text for part in ("85,800.50 SAR", "مارس 2031", "Asia/Tokyo"))
        assert "120,000" not in text and "Negotiation" not in text
    assert 'dir="rtl"' in body(own, "html")


def test_an_occurrence_is_sent_once_however_ticks_overlap_and_missed_ones_become_one(shop):
    assert tick(weeks=0) == 0
    assert sum(at_once(*[tick] * 4)) == 3
    assert (tick(), received(shop)) == (0, [1, 1, 1])
    assert (tick(weeks=5), tick(weeks=5), received(shop)) == (3, 0, [2, 2, 2])


def test_the_schedulers_own_tick_sends_it(shop, invocations):
    shop.tamper("UPDATE workspace.report_schedule SET set_at = now() - interval '8 days'")
    done = invocations.tick()
    assert (done["reports_due"], done["reports_mailed"]) == (1, 3)


def test_rights_are_judged_as_the_mail_leaves(shop):
    fall_due()
    shop.member("sales", status="suspended")
    shop.admin.put("/roles/blind", levels={"read": "all"}, field_levels={"Deals": {"Amount": "none"}})
    shop.member("viewer", role="blind")
    assert (sending.send_due(), received(shop)) == (1, [1, 0, 0])
    assert shop.count("workspace.report_mail WHERE status = 'skipped'") == 2


def test_only_its_recipient_can_lift_a_stop(shop, new_team):
    [report] = shop.viewer.get("/me/reports")["items"]
    path = f"/me/reports/{report['id']}"
    assert refusal(new_team().admin.put, path, wanted=False).code == "not_found"
    shop.viewer.put(path, wanted=False)
    email(shop.admin, recipients=["admin"])
    email(shop.admin, recipients=USERS)
    assert (tick(), received(shop)) == (2, [1, 1, 0])
    assert shop.viewer.get("/me/reports")["items"] == [{**report, "wanted": False}]
    shop.viewer.put(path, wanted=True)
    assert (tick(weeks=2), received(shop)) == (3, [2, 2, 1])


@pytest.mark.parametrize(("tool", "args"), [("email_report", {"recipients": []}), ("delete_view", {})])
def test_stopping_a_report_drops_what_is_queued_and_an_undo_starts_it_again(shop, tool, args):
    fall_due()
    change = shop.admin.tool(tool, **DEALS, view="Forecast", **args)["change"]
    assert tick(weeks=2) == 0
    shop.admin.tool("undo_change", change=change)
    # The undo happened at the real time, which the ticks have left behind.
    shop.tamper("UPDATE workspace.report_schedule SET set_at = now() + interval '2 weeks'")
    assert tick(weeks=3) == 3


def test_a_mail_that_ses_did_not_take_is_tried_again_later(shop, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(delivery, "_send", lambda letter: "TooManyRequestsException")
        assert tick() == 0
    assert sending.send_due() == 0
    shop.tamper("UPDATE workspace.report_mail SET due_at = now()")
    assert (sending.send_due(), received(shop)) == (3, [1, 1, 1])


def test_what_people_typed_stays_text(shop):
    name = '<img src="x"> =?utf-8?q?hi?='
    shop.admin.tool("update_record", **DEALS, record="#1", values={"Name": "<b>Big</b>\r\nBcc: x@y.example"})
    shop.admin.tool("update_view", **DEALS, view="Forecast", name=name, group_by="Name")
    tick()
    mail = last_mail(shop, "admin")
    assert mail["Subject"] == f"Report: {name}"
    html = body(mail, "html")
    assert "&lt;b&gt;Big&lt;/b&gt;" in html and "<b>" not in html and "<img" not in html
    assert "\nBcc" not in body(mail)


def test_the_card_says_when_and_to_whom(shop):
    card = shop.admin.preview(
        "email_report", **DEALS, view="Forecast", schedule="30 8 * * *", recipients=["me"]
    )
    assert [(line["field"], line["after"]) for line in card["changes"]] == [
        ("Emailed", "At 08:30 every day (Asia/Riyadh)"),
        ("Recipients", "admin"),
    ]


def test_what_may_not_be_emailed_is_refused(shop):
    shop.admin.tool("create_view", **DEALS, name="Table")
    save(shop.viewer, "Mine", type="figure", personal=True)
    daily = {"schedule": "0 9 * * *"}
    assert refusal(email, shop.sales, **daily).code == "forbidden"
    assert refusal(email, shop.admin, "Table", **daily).code == "invalid_view"
    assert refusal(email, shop.admin, schedule="*/10 * * * *").code == "invalid_schedule"
    assert refusal(email, shop.viewer, "Mine").code == "invalid_schedule"
    assert refusal(email, shop.viewer, "Mine", **daily, recipients=["admin"]).code == "invalid_view"
    email(shop.viewer, "Mine", **daily)
    assert (tick(), received(shop)) == (4, [1, 1, 2])
