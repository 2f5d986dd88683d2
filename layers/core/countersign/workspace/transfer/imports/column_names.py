"""What other CRMs call their columns and tables. It informs suggestions and warnings."""

import re
from collections.abc import Iterable

from countersign.text import fold_name

OWNER = re.compile(r"(.+ )?owner( name| email| alias)?|assigned to|assignee|مالك .+|المالك|المسوول")
OWNER_ID = re.compile(r"(.+ )?owner id")
CREATED = re.compile(
    r"(record )?(created?|creation)( at| on| date| time)?( time)?|date (created|added)|تاريخ الانشاء"
)
WRITTEN_BY_THE_SYSTEM = re.compile(r"#|(created|updated) by|updated at")
GIVEN_NAME = re.compile(r"(first|given) name|الاسم الاول")
MIDDLE_NAME = re.compile(r"(middle|additional) name|الاسم الاوسط|اسم الاب")
FAMILY_NAME = re.compile(r"(last|family) name|surname|اسم العايله|الاسم الاخير")
FULL_NAME = re.compile(r"(full |display )?name|الاسم( الكامل)?")
ID = re.compile(r"(.+ )?(ids?|معرف|المعرف)( .+)?")
OWN_ID = re.compile(r"(record |external |old |legacy )?id|المعرف")
RELATIVE = re.compile(r"\b(parent|reports to|manager|referred by)\b|الام$|المدير")
CHOICE = re.compile(
    r"\b(stage|status|type|industry|sector|source|priority|rating|pipeline|(ال)?(مرحله|حاله|نوع|قطاع))\b"
)
BIRTH = re.compile(r"\b(birth(day)?|born|dob|(ال)?(ميلاد|ولاده))\b")
CURRENCY = re.compile(r"(.+ )?currency( iso)?( code)?|(ال)?عمله")
TAGS = re.compile(r"tags|labels|group membership|الوسوم")

# By a field's type.
CONTACT_POINTS = {
    "email": re.compile(r"\be ?mail\b|البريد"),
    "phone": re.compile(r"phone|mobile|\b(tel|fax|cell)\b|جوال|هاتف"),
    "url": re.compile(r"\b(web ?site|url|domain|homepage)\b|الموقع"),
}

_SAME_THING = {
    "company": "account organization organisation employer شركه شركات",
    "contact": "person people connection اتصال",
    "deal": "opportunity صفقه صفقات",
    "title": "position job",
    "amount": "value",
}
_ONE_WORD_FOR = {other: word for word, others in _SAME_THING.items() for other in others.split()}
_NOISE = {"1", "associated", "primary", "address", "number", "id", "ids"}
# Data Loader writes AccountId as ACCOUNTID. A name is taken apart only if it is made of these words alone.
_RUN_TOGETHER = re.compile(
    "account|annual|assistant|billing|birth|by|campaign|city|close|code|company|contact|country|created|currency|date"
    "|deal|email|first|home|id|iso|last|lead|mailing|manager|middle|mobile|modified|name|opportunity|other|owner"
    "|parent|phone|postal|record|reports|revenue|shipping|source|stage|state|street|to|type|zip"
)


def words(name: str) -> str:
    """Return a column's name as folded words, so that CloseDate, close_date and Close date are one."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[_.\-()]", " ", re.sub("__[cC]$", "", name))
    return " ".join(map(_taken_apart, fold_name(re.sub(r"(?<=\d) +Value$", "", spaced)).split()))


def _taken_apart(word: str) -> str:
    parts = _RUN_TOGETHER.findall(word)
    return " ".join(parts) if "".join(parts) == word else word


def gist(name: str) -> frozenset[str]:
    """Return what a name is about, whichever CRM worded it: "Associated Account IDs" is about companies."""
    singulars = (
        re.sub("ies$", "y", word).removesuffix("s").removeprefix("ال")
        for word in words(name).split()
        if word not in _NOISE
    )
    return frozenset(_ONE_WORD_FOR.get(word, word) for word in singulars)


def subject(columns: Iterable[str]) -> str | None:
    """Return what a report's rows are. One of deals names their contacts and companies too, but not the reverse."""
    found = set(map(gist, columns))
    named = {thing for thing in ("deal", "contact", "company") if {thing, "name"} in found}
    if any(GIVEN_NAME.fullmatch(" ".join(sorted(about))) for about in found):
        named.add("contact")
    return next((thing for thing in ("deal", "contact", "company") if thing in named), None)
