from playwright.sync_api import expect

from countersign import models
from countersign.models.offline import OfflineModel
from tests.support.browser import page_of, press
from tests.support.charts import DEALS, FORECAST, save, with_pipeline
from tests.support.clients import eventually
from tests.support.model import call


def test_a_chart_is_previewed_saved_edited_emailed_and_stopped(console, crm):
    console.open(with_pipeline(crm).admin, page_of(crm.admin, "Deals"))
    press(console.main, "Chart")
    form = console.dialog
    form.get_by_role("textbox", name="Name").fill("Forecast")
    form.locator("[name=op]").select_option("sum")
    form.locator("[name=second]").select_option("Close date")
    expect(form.get_by_role("img")).to_have_accessible_name(
        "Sum of Amount by Stage and Close date, per month"
    )
    press(form, "Save")
    expect(console.main.locator("rect")).to_have_count(5)
    console.main.get_by_text("Show the figures").click()
    expect(console.row("Mar 2031").get_by_role("cell").nth(1)).to_have_text("9,800.50 SAR")

    console.go("Dashboard")
    expect(console.main.get_by_role("heading", name="Dashboard")).to_be_visible()
    press(console.main, "Edit the chart")
    form.locator("[name=type]").select_option("funnel")
    press(form, "Save")
    expect(console.main.get_by_role("img")).to_have_accessible_name("Sum of Amount by Stage")

    press(console.main, "Email this chart")
    form.get_by_label("viewer").check()
    press(form, "Preview")
    expect(form).to_contain_text("admin, viewer")
    press(form, "Save")
    expect(console.main).to_contain_text("Emailed to 2 people: At 09:00 on Monday")

    console.open(path="#/notifications")
    console.main.get_by_label("Forecast of Deals").uncheck()
    eventually(lambda: not crm.admin.get("/me/reports")["items"][0]["wanted"])


def test_a_viewer_makes_a_personal_chart_from_the_dashboard_and_cannot_change_a_shared_one(console, crm):
    save(crm.admin)
    console.open(crm.viewer, "#/dashboard")
    press(console.main, "New chart")
    console.dialog.get_by_role("textbox", name="Name").fill("Mine")
    console.dialog.get_by_role("combobox", name="Object").select_option(label="Deals")
    expect(console.dialog.get_by_role("img")).to_have_accessible_name("Number of records by Stage")
    press(console.dialog, "Save")
    expect(console.main.get_by_role("region", name="Mine")).to_contain_text("Personal")
    expect(console.main.get_by_role("button", name="Edit the chart")).to_have_count(1)


def test_the_chat_draws_an_aggregate_with_every_digit(deals, crm, model):
    crm.admin.tool("update_record", **DEALS, record="#1", values={"Amount": "12345678901234567890.12"})
    model.will(call("aggregate_data", **DEALS, **FORECAST), "Here.")
    deals.say("forecast")
    expect(deals.chat.locator(".plot strong")).to_have_text("12,345,678,901,234,717,190.62 SAR")
    expect(deals.chat.locator(".plot rect").first).to_be_visible()


def test_on_an_arabic_phone_time_runs_leftwards_and_fits(new_console, crm):
    save(with_pipeline(crm).admin, type="line", field="Amount", group_by="Close date")
    console = new_console(locale="ar", viewport={"width": 360, "height": 700}).open(crm.admin, "#/dashboard")
    dots = console.main.locator("circle")
    expect(dots).to_have_count(4)
    places = dots.evaluate_all("dots => dots.map((dot) => dot.getBoundingClientRect().x)")
    assert places == sorted(places, reverse=True) and 0 < places[-1] < places[0] < 360


def test_a_weighted_forecast_goes_from_the_chat_to_a_chart(console, linked_crm, monkeypatch):
    monkeypatch.setattr(models, "configured_model", OfflineModel)
    console.open(linked_crm.admin, page_of(linked_crm.admin, "Deals"))
    commands = [
        "add a Probability field",
        "set Probability of Fleet tracking to 60%",
        "set Probability of Store rollout to 10%",
        "add a formula Weighted: {Amount} * {Probability}",
    ]
    for count, command in enumerate(commands, 1):
        console.say(command)
        press(console.card.last, "Approve")
        expect(console.receipt).to_have_count(count)
    console.say("sum Weighted by Stage and month of Close date")
    expect(console.chat.get_by_role("img", name="Sum of Weighted by Stage and Close date")).to_be_visible()
    console.chat.get_by_text("Show the figures").click()
    for figure in ("72,000.00 SAR", "7,600.00 SAR"):
        expect(console.chat.get_by_role("cell", name=figure).first).to_be_visible()
