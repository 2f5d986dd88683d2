"""The rules that only read."""

from countersign.messages import _
from countersign.models.offline import clauses, wording
from countersign.models.offline.phrases import named, unquote
from countersign.models.offline.vocabulary import SHOW, SHOW_AR, WHERE, Arguments, Lookup, Rule
from countersign.text import fold


def _with_option(asked: Arguments, result: wording.Content) -> Arguments | None:
    def stem(word: str) -> str:  # an Arabic adjective follows its noun: متاح, متاحة, المتاحة
        return fold(word).removeprefix("ال").removesuffix("ه")

    filters = [
        {"field": field["name"], "op": "eq", "value": option}
        for field in result["fields"]
        for option in field.get("options", [])
        if stem(option) == stem(asked["option"])
    ]
    return {"object": asked["object"], "filters": filters, "limit": 1} if len(filters) == 1 else None


RULES = [
    # An object named الوحدات wins over the word for objects.
    Rule("query_data", ["(?:اعرض|أظهر|أرني) {known}"], word=wording.records),
    Rule(
        "list_objects",
        [
            f"(?:{SHOW} )?(?:my )?objects",
            "(?:what|which) objects (?:are there|exist|do (?:i|we) have)",
            f"{SHOW_AR} الكائنات",
            f"{SHOW_AR}(?: قائمة)? الوحدات",
        ],
        word=wording.objects,
        examples=("list objects", "اعرض قائمة الوحدات"),
    ),
    Rule(
        "get_object_fields",
        [
            "(?:what|which) fields (?:does|do) {object} have",
            f"(?:{SHOW} |what are the )?fields{{in}}",
            "(?:what|which) fields are(?: there)?{in}",
            f"{SHOW} {{object}} fields",
            "describe {object}",
            f"(?:{SHOW_AR} )?حقول {{object}}",
            f"{SHOW_AR} الحقول{{in}}",
        ],
        word=wording.fields,
        examples=("what fields does Deals have", "ما هي حقول وحدة العميل؟"),
    ),
    Rule(
        "query_data",
        [
            "how many (?!records ){option} {known}(?: are there| do (?:i|we) have)?",
            "كم(?: عدد)? {known} (?!لدينا|عندنا|حيث){option}(?: لدينا| عندنا)?",
        ],
        lambda slots: {"option": unquote(slots["option"])},
        wording.count,
        lookup=Lookup(
            "get_object_fields",
            _with_option,
            _("No single field has that option. Name the field: `where Stage is Won`."),
        ),
    ),
    Rule(
        "query_data",
        [
            "(?:how many|count) records(?: are there| are)?{in}" + WHERE,
            "(?:how many|count) {object}(?: are there| do (?:i|we) have)?" + WHERE,
            "كم (?:عدد السجلات|سجلا?){in}" + WHERE,
            "كم(?: عدد)?(?: سجلات)? {object}(?: لدينا| عندنا)?" + WHERE,
        ],
        lambda slots: {**clauses.filters(slots.get("conditions")), "limit": 1},
        wording.count,
        ("how many deals", "كم عدد سجلات العميل؟"),
    ),
    Rule(
        "search_records",
        [
            "search(?: for)? {query} in {known}",
            "ابحث عن {query} في {known}",
            "(?:search(?: for)?|ابحث عن) {query}",
        ],
        lambda slots: {"query": unquote(slots["query"])},
        wording.hits,
        ("search for dune", "ابحث عن مؤسسه الامل"),
    ),
    Rule(
        "aggregate_data",
        [
            "(?:sum|total)(?: of)?(?: the)? {field}{in}(?: by {group_by})?",
            "(?:مجموع|إجمالي) {field}{in}(?: حسب {group_by})?",
        ],
        lambda slots: {"op": "sum", **named(slots, "field", "group_by")},
        wording.sums,
        ("sum Amount in Deals by Stage", "مجموع Amount في Deals حسب Stage"),
    ),
    Rule(
        "query_data",
        [
            SHOW + " records{in}" + WHERE,
            SHOW + " {object}" + WHERE,
            SHOW_AR + " السجلات{in}" + WHERE,
            "(?:اعرض|أظهر|أرني)(?: لي)?(?: كل| جميع)?(?: سجلات)? {object}" + WHERE,
        ],
        lambda slots: clauses.filters(slots.get("conditions")),
        wording.records,
        ("show Deals where Stage is Proposal", "اعرض العميل حيث المدينة هي الرياض"),
    ),
]
