"""A pipeline with fixed dates, in which February has no deals."""

DEALS = {"object": "Deals"}
FORECAST = {"op": "sum", "field": "Amount", "group_by": ["Stage", "Close date"], "bucket": "month"}

CLOSING = {
    "Fleet tracking": "2031-01-10",  # Negotiation, 120,000
    "Clinic renewal": "2031-01-20",  # Proposal, 45,000
    "Warehouse audit": "2030-12-05",  # Won, 18,500
    "Store rollout": "2031-03-01",  # Lead, 76,000, of sales
    "Loyalty pilot": "2031-03-31",  # Proposal, 9,800.50, of sales
}


def with_pipeline(crm):
    for deal, day in CLOSING.items():
        crm.admin.tool("update_record", **DEALS, record=deal, values={"Close date": day})
    return crm


def save(person, name="Forecast", **chart):
    return person.tool("create_view", **DEALS, name=name, **(chart or {"type": "bar", **FORECAST}))["change"]


def drawn(person, view="Forecast", **changes):
    return person.tool("draw_chart", **DEALS, view=view, **changes)


def points(plot):
    return [(point["group"], *point["values"]) for point in plot["points"]]
