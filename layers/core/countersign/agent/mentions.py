"""Find the records that a message names, so that a model knows a title when it meets one."""

import re

from countersign.agent.outline import quote
from countersign.text import fold_name, shorten
from countersign.workspace.access import Workspace
from countersign.workspace.values import type_of
from countersign.workspace.values.key_encoding import prefix_range

MAX_WORDS = 40  # of the message
MAX_PHRASE_WORDS = 3
MAX_OBJECTS = 20
MAX_ALIKE = 3  # more titles than this that begin with a phrase, and it is just a common word
MAX_SCANNED = 50  # titles for each phrase, to find those that the user may read
MAX_TITLES = 6
MAX_TITLE = 80


def note(found: dict[str, list[str]]) -> str:
    return f"[Records that this may be about: {quote(found)}]\n" if found else ""


def find(workspace: Workspace, message: str) -> dict[str, list[str]]:
    """By object, the readable titles that begin with some words of the message. Of two matches the longer counts.

    Where several titles fit, only the words that they share are given. Shown a choice, a weak model takes the first,
    while a call with those words is refused with what tells the records apart.
    """
    words = re.findall(r"\w+", fold_name(message))[:MAX_WORDS]
    phrases = {
        " ".join(words[start : start + length])
        for start in range(len(words))
        for length in range(1, MAX_PHRASE_WORDS + 1)
    }
    titled = [(obj, workspace.title_field(obj)) for obj in workspace.objects()[:MAX_OBJECTS]]
    titled = [(obj, title) for obj, title in titled if type_of(title).searchable]
    starts = sorted(phrase for phrase in phrases if len(phrase) > 2)
    if not (titled and starts):
        return {}
    rows = workspace.tx.rows(
        f"""SELECT object_id, phrase, titles
        FROM unnest(%(objects)s::uuid[], %(fields)s::uuid[]) titled (object_id, field_id),
            unnest(%(phrases)s::text[], %(lows)s::bytea[], %(highs)s::bytea[]) wanted (phrase, low, high),
            LATERAL (SELECT ARRAY(
                SELECT record.data ->> titled.field_id::text
                FROM (SELECT number FROM workspace.record_key
                    WHERE field_id = titled.field_id AND key BETWEEN low AND high LIMIT %(scanned)s) keyed
                JOIN workspace.record ON record.object_id = titled.object_id AND record.number = keyed.number
                WHERE {workspace.readable_sql()}
                LIMIT %(most)s + 1) AS titles OFFSET 0) found
        WHERE cardinality(titles) BETWEEN 1 AND %(most)s""",
        objects=[obj.id for obj, _ in titled],
        fields=[title.id for _, title in titled],
        phrases=starts,
        lows=[phrase.encode() for phrase in starts],
        highs=[prefix_range(phrase + " ")[1] for phrase in starts],
        scanned=MAX_SCANNED,
        most=MAX_ALIKE,
    )
    longest = [
        row for row in rows if not any(other["phrase"].startswith(row["phrase"] + " ") for other in rows)
    ]
    names = {obj.id: obj.name for obj, _ in titled}
    found: dict[str, list[str]] = {}
    pairs = dict.fromkeys((row["object_id"], _name(row["phrase"], row["titles"])) for row in longest)
    for object_id, title in list(pairs)[:MAX_TITLES]:
        found.setdefault(names[object_id], []).append(shorten(title, MAX_TITLE))
    return found


def _name(phrase: str, titles: list[str]) -> str:
    return titles[0] if len(titles) == 1 else " ".join(min(titles).split()[: len(phrase.split())])
