"""Commands that bring files in, take them out, and clean up duplicates."""

import re

from countersign.messages import _
from countersign.models.offline import wording
from countersign.models.offline.phrases import Slots, unquote
from countersign.models.offline.vocabulary import Arguments, Lookup, Rule


def _files(slots: Slots) -> Arguments:
    names = re.findall(r'"([^"]+)"', slots["files"]) or [unquote(slots["files"])]
    into = {"object": unquote(slots["into"])} if "into" in slots else {}
    return {"files": [{"file": name, **into} for name in names]}


RULES = [
    Rule(
        "import_records",
        ["import {files} into {into}", "import {files}", "استورد {files} إلى {into}", "استورد {files}"],
        _files,
        lookup=Lookup(
            "inspect_files",
            lambda asked, found: found.get("arguments"),
            _("The file is empty."),
            takes=("files",),
        ),
    ),
    Rule(
        "export_records",
        ["export {object} (?:to|as) (?:excel|xlsx)", "صدر {object} إلى (?:إكسل|excel|xlsx)"],
        lambda slots: {"format": "xlsx"},
        wording.exported,
    ),
    Rule(
        "export_records",
        ["export {object}", "صدر {object}"],
        word=wording.exported,
        examples=("export Deals", "صدّر العميل"),
    ),
    Rule(
        "find_duplicates",
        [
            "(?:find|show)(?: the)? duplicates{in}",
            "(?:ابحث عن|اعرض) (?:المكرر|التكرارات|السجلات المكررة){in}",
        ],
        word=wording.duplicates,
        examples=("find duplicates in Contacts", "ابحث عن السجلات المكررة في العميل"),
    ),
    Rule(
        "merge_records",
        ["merge {record} into {other}{in}", "ادمج {record} مع {other}{in}"],
        lambda slots: {"keep": unquote(slots["other"]), "merge": [unquote(slots["record"])]},
    ),
]
