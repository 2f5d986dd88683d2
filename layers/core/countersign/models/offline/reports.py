"""Commands for figures in groups, for charts, and for emailing one."""

from countersign.messages import _
from countersign.models.offline import automations, clauses, wording
from countersign.models.offline.phrases import Slots, match, named, split, unquote
from countersign.models.offline.vocabulary import SHOW, SHOW_AR, WHERE, Arguments, Lookup, Rule
from countersign.text import fold

PERIODS = {
    "day": "day|يوم",
    "week": "week|أسبوع",
    "month": "month|شهر",
    "quarter": "quarter|ربع",
    "year": "year|سنة",
}
CHARTS = {
    "bar": "bar chart|chart|مخطط أعمدة|مخطط",
    "line": "line chart|مخطط خطي",
    "funnel": "funnel(?: chart)?|مخطط قمعي",
    "figure": "(?:single )?figure|رقم(?: واحد)?",
}
FIGURES = {
    "sum": "(?:sum|total|مجموع|إجمالي)(?: of)?(?: the)? {field}{in}",
    "avg": "(?:average|متوسط)(?: of)?(?: the)? {field}{in}",
    "count": "(?:count|عدد)(?: of)? {known}",
}
BY = " (?:by|حسب) {group_by}"
# In Arabic, "and" is joined to the next word. So it counts only before an article, a period or a Latin name.
AND = f" and | و | و(?=ال|[a-z_]|(?:{fold('|'.join(PERIODS.values()))}) )"


def _figure(op: str, slots: Slots) -> Arguments:
    grouped = {"group_by": slots["group_by"]} if "group_by" in slots else {}
    return {"op": op, **named(slots, "field"), **grouped, **clauses.filters(slots.get("conditions"))}


def _with_groupings(asked: Arguments, schema: wording.Content) -> Arguments | None:
    """Read `Stage and month of Close date`. A field's own name wins, even if it is `Month of birth`."""
    if "group_by" not in asked:
        return asked
    known = {fold(column["name"]) for column in [*schema["fields"], *schema.get("relations", [])]}
    text, names, period = asked["group_by"], [], {}
    for part in [text] if fold(text) in known else split(text, AND):
        name = part
        for bucket, words in PERIODS.items():
            if fold(part) not in known and (found := match(f"(?:{words})(?: of)? {{field}}", part)):
                name, period = found["field"], {"bucket": bucket}
        names.append(unquote(name))
    return {**asked, "group_by": names if names[1:] else names[0], **period} if len(names) <= 2 else None


_GROUPINGS = Lookup("get_object_fields", _with_groupings, _("Figures can be grouped by two fields at most."))


def _asking(op: str, examples: tuple[str, str] | None = None) -> Rule:
    # A sum by one plain name needs no look at the fields, and is left to the rule in `questions`.
    several = f"(?=.*(?: and | و| of | where | حيث )|(?:{'|'.join(PERIODS.values())}) )"
    by = BY.replace("{", several + "{") if op == "sum" else BY if op == "count" else f"(?:{BY})?"
    word = wording.sums if op != "avg" else wording.averages
    return Rule(
        "aggregate_data",
        [FIGURES[op] + by + WHERE],
        lambda slots: _figure(op, slots),
        word,
        examples,
        _GROUPINGS,
    )


def _saving(op: str, examples: tuple[str, str] | None = None) -> Rule:
    def arguments(slots: Slots) -> Arguments:
        kind = next(kind for kind, words in CHARTS.items() if match(words, slots["chart"]) is not None)
        return {**named(slots, "name"), "type": kind, **_figure(op, slots)}

    chart = f" (?:as an? |كـ?|في )(?=(?:{'|'.join(CHARTS.values())}) (?:named|called|باسم) ){{chart}}"
    phrase = f"(?:save|احفظ)(?: the)? {FIGURES[op]}(?:{BY})?{WHERE}{chart} (?:named|called|باسم) {{name}}"
    return Rule("create_view", [phrase], arguments, examples=examples, lookup=_GROUPINGS)


def _mailing(slots: Slots) -> Arguments:
    people = split(slots["people"], f"{clauses.COMMA}(?: and )?| and | و ") if "people" in slots else ["me"]
    return {
        **named(slots, "view"),
        "recipients": [*map(unquote, people)],
        "schedule": automations.cron(slots),
    }


RULES = [
    _asking(
        "sum",
        (
            "sum Amount in Deals by Stage and month of Close date",
            "مجموع Amount في Deals حسب Stage وشهر Close date",
        ),
    ),
    _asking("avg"),
    _asking("count"),
    _saving(
        "sum",
        (
            "save sum Amount in Deals by Stage as a funnel named Pipeline",
            "احفظ مجموع Amount في Deals حسب شهر Close date كمخطط خطي باسم التوقعات",
        ),
    ),
    _saving("avg"),
    _saving("count"),
    Rule(
        "draw_chart",
        [f"(?:{SHOW}|draw(?: the)?) chart {{view}}{{in}}", f"(?:{SHOW_AR}|ارسم) (?:ال)?مخطط {{view}}{{in}}"],
        lambda slots: named(slots, "view"),
        wording.chart,
        ("show the chart Pipeline in Deals", "اعرض المخطط التوقعات في Deals"),
    ),
    Rule(
        "email_report",
        [
            f"email(?: me)?(?: the chart)? {{view}}{{in}}(?: to {{people}})? {automations.EVERY}",
            f"أرسل(?: لي)? (?:ال)?مخطط {{view}}{{in}}(?: إلى {{people}})? {automations.EVERY_AR}",
        ],
        _mailing,
        examples=(
            "email me the chart Pipeline in Deals every Monday at 9",
            "أرسل لي المخطط التوقعات في Deals كل أحد الساعة 8",
        ),
    ),
]
