"""Commands that make an automation. It sets fields by a fixed call, or its goal is another command."""

from countersign.models.offline import clauses
from countersign.models.offline.phrases import Slots, match, split, unquote
from countersign.models.offline.vocabulary import Arguments, Rule
from countersign.text import shorten
from countersign.workspace.automations.call_arguments import TRIGGER
from countersign.workspace.limits import MAX_NAME

# In cron's order, from Sunday.
DAYS = [
    "sunday|(?:ال)?أحد",
    "monday|(?:ال)?اثنين",
    "tuesday|(?:ال)?ثلاثاء",
    "wednesday|(?:ال)?أربعاء",
    "thursday|(?:ال)?خميس",
    "friday|(?:ال)?جمعة",
    "saturday|(?:ال)?سبت",
]
GOAL = "[,،]? (?=(?:create|add|set|update|change|أضف|أنشئ|غير|عدل|حدث) ){goal}"
SET = "[,،]? (?=(?:set|change|اجعل|غير|عدل|حدث) ){settings}"
WHEN = "when(?:ever)? an? {object} record has {conditions}"
WHEN_AR = "عندما (?:يكون|يصبح) في سجل من {object}:? {conditions}"
WHEN_DEAL_ENDS = r"when(?:ever)? a deal is (?=(?:won|lost)\b){stage}"
TIME = r"(?=\d){time}"


def _schedule(slots: Slots) -> Arguments:
    days = [str(number) for number, day in enumerate(DAYS) if match(day, slots.get("day", "")) is not None]
    clock = match(
        "{hour}(?::{minute})? ?(?:{pm}|am|صباحا)?", slots["time"], hour=r"\d\d?", minute=r"\d\d", pm="pm|مساء"
    )
    if not clock or ("day" in slots and not days):
        raise clauses.Unreadable
    hour = int(clock["hour"])
    if "pm" in clock:
        hour += 12 * (hour < 12)
    elif match("12.*(?:am|صباحا)", slots["time"]) is not None:
        hour = 0
    return {
        "schedule": f"{int(clock.get('minute', 0))} {hour} * * {days[0] if days else '*'}",
        **_goal(slots),
    }


def _trigger(slots: Slots) -> Arguments:
    try:
        filters = clauses.filters(slots["conditions"])
    except clauses.Unreadable:  # "Stage Won"
        if not (pair := match("{field} {value}", slots["conditions"])):
            raise
        filters = _equals(unquote(pair["field"]), unquote(pair["value"]))
    return {**filters, **_work(slots["object"], slots)}


def _deal_ends(slots: Slots) -> Arguments:
    return {"object": "Deals", **_equals("Stage", slots["stage"].capitalize()), **_work("Deals", slots)}


def _equals(field: str, value: str) -> Arguments:
    return {"filters": [{"field": field, "op": "eq", "value": value}]}


def _work(watched: str, slots: Slots) -> Arguments:
    """Read the goal, or else "set Close date to today and Probability to 100"."""
    if "goal" in slots:
        return _goal(slots)
    parts = split(slots["settings"].partition(" ")[2], f"(?:{clauses.COMMA}| and | و )(?=.+(?: to | الي |=))")
    pairs = [match("(?:the |its )?{field}(?: to | إلى | ?= ?){value}", part) for part in parts]
    values = {unquote(pair["field"]): unquote(pair["value"]) for pair in pairs if pair}
    if len(values) < len(parts):
        raise clauses.Unreadable
    call = {"tool": "update_record", "args": {"object": watched, "record": TRIGGER, "values": values}}
    return {"calls": [call], "name": shorten(slots["settings"], MAX_NAME)}


def _goal(slots: Slots) -> Arguments:
    goal = slots["goal"]
    if task := match("(?:create|add) an? {name} task", goal):
        goal = f"create a Tasks record with Name = {task['name'][0].upper()}{task['name'][1:]}"
    return {"goal": goal, "name": shorten(slots["goal"], MAX_NAME)}


RULES = [
    Rule(
        "create_automation",
        [
            f"every (?:day|{{day}}) at {TIME}{GOAL}",
            f"كل (?:يوم|(?:يوم )?{{day}}) (?:عند |في )?الساعة {TIME}{GOAL}",
        ],
        _schedule,
        examples=(
            "every Monday at 9 create a Deals record with Name = Weekly lead",
            "كل اثنين الساعة 9 أضف سجلًا إلى العميل: الاسم = عميل الأسبوع",
        ),
    ),
    Rule("create_automation", [WHEN_DEAL_ENDS + GOAL, WHEN_DEAL_ENDS + SET], _deal_ends),
    Rule(
        "create_automation",
        [WHEN + GOAL, WHEN_AR + GOAL],
        _trigger,
        examples=(
            "when a Deals record has Stage Won create a Contacts record with Name = Buyer",
            "عندما يصبح في سجل من العميل المدينة هي جدة أضف سجلًا إلى Deals: Name = زيارة",
        ),
    ),
    Rule(
        "create_automation",
        [WHEN + SET, WHEN_AR + SET],
        _trigger,
        examples=(
            "when a Deals record has Stage Won set Close date to today",
            "عندما يصبح في سجل من Deals: Stage = Lost غيّر Close date إلى اليوم",
        ),
    ),
]
