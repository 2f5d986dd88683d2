"""Commands for formulas, rollups, defaults and requirements."""

from decimal import Decimal

from countersign.models.offline import clauses
from countersign.models.offline.phrases import Slots, match, named, unquote
from countersign.models.offline.vocabulary import ADD, ADD_AR, WHERE, Arguments, Rule

OPERATIONS = {
    "count": "count|number|عدد",
    "sum": "sum|total|مجموع",
    "avg": "average|متوسط",
    "min": "least|lowest|أقل",
    "max": "greatest|highest|أعلى",
}
FIGURE = (
    f"(?:the )?(?P<figure>{'|'.join(OPERATIONS.values())})(?: of)? (?:{{field}} (?:of|over|في) )?{{relation}}"
)
PERCENT = r"(?P<percent>\d+(?:\.\d+)?) ?[%٪]"


def _all_of(conditions: str | None) -> list[Arguments]:
    found = clauses.filters(conditions)
    if found.get("match") == "any":
        raise clauses.Unreadable
    return list(found.get("filters", []))


def _rollup(slots: Slots) -> Arguments:
    op = next(op for op, words in OPERATIONS.items() if match(words, slots["figure"]) is not None)
    filters = _all_of(slots.get("conditions"))
    return {"type": "rollup", "op": op, "filters": filters, **named(slots, "name", "relation", "field")}


def _by_percent(verbs: str, sign: int, examples: tuple[str, str] | None = None) -> Rule:
    def arguments(slots: Slots) -> Arguments:
        field, factor = unquote(slots["field"]), 1 + sign * Decimal(slots["percent"]) / 100
        return {
            "filters": [{"field": field, "op": "not_empty"}, *_all_of(slots.get("conditions"))],
            "formulas": {field: f"ROUND({{{field}}} * {factor}, 2)"},
        }

    phrase = f"(?:{verbs}) {{field}}{{in}} (?:by|بنسبة) {PERCENT}{WHERE}"
    return Rule("bulk_update_records", [phrase], arguments, examples=examples)


RULES = [
    Rule(
        "create_field",
        [
            ADD + " formula(?: field)? {name}{in}(?: as|:) {formula}",
            ADD_AR + " (?:صيغة|معادلة) {name}{in}: {formula}",
        ],
        lambda slots: {"type": "formula", "formula": slots["formula"], **named(slots, "name")},
        examples=("add a formula Tax to Deals: {Amount} * 15%", "أضف صيغة الصافي إلى Deals: {Amount} * 85%"),
    ),
    Rule(
        "create_field",
        [
            ADD + " rollup(?: field)? {name}{in}(?: as|:) " + FIGURE + WHERE,
            ADD_AR + " (?:تجميعا?|حقل تجميع) {name}{in}: " + FIGURE + WHERE,
        ],
        _rollup,
        examples=(
            "add a rollup Won to Contacts: sum of Amount of Deals where Stage is Won",
            "أضف تجميع الصفقات إلى Contacts: عدد Deals",
        ),
    ),
    _by_percent(
        "raise|increase|ارفع|زد", 1, ("raise Amount in Deals by 5%", "ارفع Amount في Deals بنسبة ١٠٪")
    ),
    _by_percent("lower|cut|reduce|اخفض|خفض", -1),
    Rule(
        "update_field",
        [
            "set the default (?:of|for) {field}{in} to {default}",
            "اجعل القيمة الافتراضية للحقل {field}{in} هي {default}",
        ],
        lambda slots: named(slots, "field", "default"),
        examples=(
            "set the default of Close date in Deals to in 30 days",
            "اجعل القيمة الافتراضية للحقل Stage في Deals هي Lead",
        ),
    ),
    Rule(
        "update_field",
        ["make {field} required{in} when {conditions}", "اجعل {field} مطلوبا?{in} عندما يكون {conditions}"],
        lambda slots: {**named(slots, "field"), "required_when": _all_of(slots["conditions"])},
        examples=(
            "make Amount required in Deals when Stage is Won",
            "اجعل Close date مطلوبًا في Deals عندما يكون Stage هو Won",
        ),
    ),
]
