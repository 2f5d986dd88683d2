import pytest

from countersign import models
from countersign.models.offline import OfflineModel
from tests.support import archives
from tests.support.charts import DEALS, FORECAST, drawn, points, save, with_pipeline
from tests.support.clients import refusal
from tests.support.model import call

MONTHS = [
    ("2030-12-01", "0.00", "0.00", "0.00", "18500.00"),
    ("2031-01-01", "0.00", "45000.00", "120000.00", "0.00"),
    ("2031-02-01", "0.00", "0.00", "0.00", "0.00"),
    ("2031-03-01", "76000.00", "9800.50", "0.00", "0.00"),
]


@pytest.fixture
def admin(crm):
    return with_pipeline(crm).admin


def listed(person):
    [view] = person.tool("list_views", **DEALS)["views"]
    return view


def charts_of(person, turn):
    return person.get(f"/ai-v2/conversations/{turn['conversation_id']}")["messages"][-1]["charts"]


def test_a_chart_runs_along_its_date_with_options_in_order_and_no_month_missing(admin, crm):
    card = admin.preview("create_view", **DEALS, name="Forecast", type="bar", **FORECAST)
    assert [line["after"] for line in card["changes"]] == [
        "Forecast",
        "bar chart",
        "Sum of Amount by Stage and Close date, per month",
    ]
    save(admin)
    plot = drawn(admin)
    assert (plot["series"], points(plot)) == (["Lead", "Proposal", "Negotiation", "Won"], MONTHS)
    assert (plot["value"], plot["currency"], plot["capped"]) == ("269300.50", "SAR", False)
    assert points(drawn(crm.sales)) == [("2031-03-01", "76000.00", "9800.50")]


def test_a_funnel_has_every_option_and_an_average_of_nothing_is_no_figure(admin):
    save(admin, type="funnel", group_by="Stage")
    assert points(drawn(admin)) == [
        ("Lead", "1"),
        ("Proposal", "2"),
        ("Negotiation", "1"),
        ("Won", "1"),
        ("Lost", "0"),
    ]
    line = drawn(admin, type="line", op="avg", field="Amount", group_by="Close date")
    assert [value for _month, value in points(line)] == ["18500.00", "82500.00", None, "42900.25"]
    assert listed(admin)["type"] == "funnel"


def test_a_percentage_keeps_its_unit_unless_it_is_counted(admin):
    admin.tool("create_field", **DEALS, name="Chance", type="percent")
    assert drawn(admin, None, op="avg", field="Chance")["percent"]
    assert "percent" not in drawn(admin, None, op="count", field="Chance")


def test_far_dates_and_many_series_are_cut_and_say_so(admin):
    rows = "".join(f"Deal {number},9999-12-31\n" for number in range(12))
    admin.tool("import_records", **DEALS, text=f"Name,Close date\n{rows}")
    by_day = drawn(admin, None, group_by="Close date", bucket="day")
    assert (len(by_day["points"]), by_day["capped"]) == (400, True)
    by_name = drawn(admin, None, group_by=["Owner", "Name"])
    assert (len(by_name["series"]), by_name["capped"]) == (10, True)


def test_two_members_of_one_name_stay_two_groups(admin, crm):
    crm.member("sales", name="admin")
    assert points(drawn(admin, None, group_by="Owner")) == [("admin", "3"), ("admin", "2")]


@pytest.mark.parametrize(
    "wrong",
    [
        {"type": "bar"},
        {"type": "line", "group_by": "Stage"},
        {"type": "funnel", "group_by": "Name"},
        {"type": "funnel", "group_by": ["Stage", "Name"]},
        {"type": "figure", "group_by": "Stage"},
        {"type": "figure", "op": "max", "field": "Close date"},
        {"type": "kanban", "op": "sum"},
        {"group_by": ["Stage", "Name"]},
    ],
)
def test_what_cannot_be_drawn_is_not_saved(crm, wrong):
    assert refusal(save, crm.admin, **wrong).code == "invalid_view"


def test_an_edit_keeps_what_it_does_not_name_and_renames_break_nothing(admin):
    save(admin)
    admin.tool("update_field", **DEALS, field="Amount", name="Worth")
    edit = admin.tool("update_view", **DEALS, view="Forecast", type="line", bucket="quarter")
    assert listed(admin)["chart"] == {**FORECAST, "field": "Worth", "bucket": "quarter"}
    admin.tool("undo_change", change=edit["change"])
    assert points(drawn(admin)) == MONTHS
    admin.tool("update_view", **DEALS, view="Forecast", type="kanban")
    assert "chart" not in listed(admin)
    assert refusal(drawn, admin).code == "invalid_view"


def test_an_undo_does_not_bring_back_a_type_that_the_chart_no_longer_suits(admin):
    save(admin, type="line", group_by="Close date")
    retyped = admin.tool("update_view", **DEALS, view="Forecast", type="bar")
    admin.tool("update_view", **DEALS, view="Forecast", group_by="Stage")
    assert refusal(admin.tool, "undo_change", change=retyped["change"]).code == "undo_conflict"


@pytest.mark.parametrize(
    ("tool", "args"),
    [
        ("delete_field", {"field": "Amount"}),
        ("delete_field", {"field": "Stage"}),
        ("change_field_type", {"field": "Amount", "type": "text"}),
        ("change_field_type", {"field": "Close date", "type": "text"}),
    ],
)
def test_a_chart_that_loses_a_field_becomes_a_table_until_that_is_undone(admin, tool, args):
    save(admin, type="line", **FORECAST)
    admin.tool("email_report", **DEALS, view="Forecast", schedule="0 9 * * *")
    before = listed(admin)
    warning = "These charts become tables, and any emails of them stop: Forecast."
    assert warning in admin.preview(tool, **DEALS, **args)["warnings"]
    change = admin.tool(tool, **DEALS, **args)["change"]
    assert listed(admin)["type"] == "table" and not {"chart", "mailing"} & listed(admin).keys()
    admin.tool("undo_change", change=change)
    assert (listed(admin), points(drawn(admin))) == (before, MONTHS)


def test_a_chart_follows_a_conversion_that_suits_it(admin):
    save(admin)
    admin.tool("change_field_type", **DEALS, field="Close date", type="text")
    assert (drawn(admin)["value"], drawn(admin)["points"][0]["group"]) == ("269300.50", "Lead")


def test_a_chart_of_a_hidden_field_neither_draws_nor_names_it(admin, crm):
    save(admin)
    admin.put(
        "/roles/blind", levels={"read": "all", "update": "all"}, field_levels={"Deals": {"Amount": "none"}}
    )
    blind = crm.member("blind", role="blind")
    assert refusal(drawn, blind).code == "view_unavailable"
    assert not listed(blind)["usable"]
    told = [listed(blind), blind.preview("delete_view", **DEALS, view="Forecast")]
    assert "Amount" not in str(told)
    blind.tool("update_view", **DEALS, view="Forecast", name="Outlook")
    assert points(drawn(admin, "Outlook")) == MONTHS


def test_a_reader_can_keep_a_chart_only_for_themselves(admin, crm):
    assert refusal(save, crm.viewer).code == "forbidden"
    save(crm.viewer, type="figure", field="Amount", personal=True)
    assert drawn(crm.viewer)["value"] == "269300.50"
    assert refusal(drawn, admin).code == "not_found"


def test_an_archive_carries_a_chart_and_its_mailing(admin, new_team):
    save(admin)
    admin.tool("email_report", **DEALS, view="Forecast", schedule="0 9 * * *", recipients=["sales"])
    content, other = archives.export(admin), new_team()
    damaged = archives.Unzipped(content)
    damaged.entity("view", "Forecast")["mailing"]["cron"] = "never"
    refused = archives.ended(other.admin, archives.start_restore(other.admin, damaged.zipped()))
    assert "the schedule of Forecast is not valid" in refused["error"]["message"]
    archives.restore(other.admin, content)
    assert (listed(other.admin), points(drawn(other.admin))) == (listed(admin), MONTHS)
    assert other.count("workspace.report_schedule") == 1


def test_the_chat_draws_the_stored_result_and_not_what_the_model_said(admin, model):
    model.will(
        [
            call("aggregate_data", **DEALS, **FORECAST),
            call("aggregate_data", **DEALS, op="max", field="Close date"),
            call("aggregate_data", **DEALS, op="sum", field="Nothing"),
            call("draw_chart", **DEALS, type="line", op="avg", field="Amount", group_by="Close date"),
        ],
        "It comes to 7 SAR.",
    )
    turn = admin.chat("forecast")
    admin.tool("update_record", **DEALS, record="#1", values={"Amount": 1})
    forecast, line = charts_of(admin, turn)
    assert (forecast["type"], forecast["value"]) == ("bar", "269300.50")
    assert points(forecast) == MONTHS
    assert points(line)[1:3] == [("2031-01-01", "82500.00"), ("2031-02-01", None)]


def test_a_chart_in_the_chat_outlives_its_fields(admin, model):
    model.will(call("aggregate_data", **DEALS, op="sum", field="Amount", group_by="Stage"))
    turn = admin.chat("by stage")
    [before] = charts_of(admin, turn)
    admin.tool("delete_field", **DEALS, field="Stage")
    [after] = charts_of(admin, turn)
    assert [stage for stage, _sum in points(before)] == ["Lead", "Proposal", "Negotiation", "Won"]
    assert sorted(points(after)) == sorted(points(before))


def test_a_group_whose_subgroups_were_all_cut_is_not_drawn_as_the_empty_one(admin, model):
    model.will(
        call("aggregate_data", **DEALS, op="sum", field="Amount", group_by=["Close date", "Stage"], limit=2)
    )
    [plot] = charts_of(admin, admin.chat("by day"))
    assert (plot["capped"], plot["series"], points(plot)) == (
        True,
        ["Negotiation"],
        [("2031-01-10", "120000.00")],
    )


@pytest.mark.parametrize(
    ("ask", "keep"),
    [
        ("sum Amount in Deals by Stage and month of Close date", "save {} as a bar chart named Forecast"),
        ("مجموع Amount في Deals حسب Stage وشهر Close date", "احفظ {} كمخطط أعمدة باسم Forecast"),
    ],
)
def test_a_forecast_goes_from_an_offline_command_to_a_chart(admin, monkeypatch, ask, keep):
    monkeypatch.setattr(models, "configured_model", OfflineModel)
    turn = admin.chat(ask)
    assert "Proposal: 54800.50 SAR (2031-01-01: 45000.00 SAR · 2031-03-01: 9800.50 SAR)" in turn["reply"]
    assert len(charts_of(admin, turn)[0]["points"]) == 4
    admin.approve(admin.chat(keep.format(ask)))
    assert points(drawn(admin)) == MONTHS


def test_offline_a_fields_own_name_wins_over_the_words_in_it(admin, monkeypatch):
    monkeypatch.setattr(models, "configured_model", OfflineModel)
    admin.tool("create_field", **DEALS, name="Month of profit and loss", type="text")
    assert admin.chat("sum Amount in Deals by Month of profit and loss")["reply"].endswith(
        "(empty): 269300.50 SAR"
    )
    assert admin.chat("count Deals by Owner where Stage is Won")["reply"] == "Total: 1\n\n- admin: 1"
    assert admin.chat("average Amount in Deals")["reply"] == "Average: 53860.10 SAR"
