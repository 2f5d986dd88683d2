"""Match a phrase against folded text, and hand back its slots as the user spelled them.

A phrase is a regular expression in which `{name}` is a slot of any text, `{object}` is an object's name,
and `{in}` is a preposition with an object's name, which can be left out on that object's page.
`{known}` is like `{object}`, but fits only an object that exists.
"""

import re
from dataclasses import dataclass

from countersign.text import fold

Slots = dict[str, str]

_QUOTED = re.compile(r'"[^"]*"|“[^”]*”|«[^»]*»')
_IN = " (?:to|in|on|of|from|for|إلى|في|من|على) {object}"
# Each is a plural, and what its singular has after the stem.
_PLURALS = [
    (r"(?:ال)?(\w+)ات", ""),
    (r"(?:ال)?(\w+)ات", "ه"),
    (r"(.+[a-z])ies", "y"),
    (r"(.+(?:s|x|z|ch|sh))es", ""),
    (r"(.+[a-rt-z])s", ""),
]


@dataclass(frozen=True)
class Scene:
    objects: list[str]
    page: str | None

    @property
    def spellings(self) -> dict[str, str]:
        """Each object by its folded name, and by its singular if it is a regular English or Arabic plural."""
        singulars = {
            found[1] + ending: name
            for name in self.objects
            for plural, ending in _PLURALS
            if (found := re.fullmatch(plural, fold(name)))
        }
        return singulars | {fold(name): name for name in self.objects}

    def object(self, typed: str) -> str:
        return typed if fold(typed) in map(fold, self.objects) else self.spellings.get(fold(typed), typed)


def match(phrase: str, text: str, **slot_patterns: str) -> Slots | None:
    folded, origins = _folded(text)
    pattern = re.sub(r"[^\x00-\x7f]", lambda letter: fold(letter[0]), phrase)
    pattern = re.sub(
        r"\{(\w+)\}", lambda slot: f"(?P<{slot[1]}>{slot_patterns.get(slot[1], '.+?')})", pattern
    )
    if not (found := re.fullmatch(pattern, folded)):
        return None
    spans = {name: found.span(name) for name, value in found.groupdict().items() if value is not None}
    return {name: text[origins[start] : origins[end]].strip() for name, (start, end) in spans.items()}


def match_in(scene: Scene, phrase: str, text: str, **slot_patterns: str) -> Slots | None:
    """Tries a known object, then any name (the tool will say what exists), then the page's object."""
    full = phrase.replace("{in}", _IN).replace("{known}", "{object}")
    if "{object}" not in full:
        return match(full, text, **slot_patterns)
    known = "|".join(map(re.escape, scene.spellings)) or "(?!)"
    wrapped = full.replace("{object}", "(?:the |وحدة )?{object}(?: object| unit| records)?")
    attempts = [(full, known)] if "{known}" in phrase else [(full, known), (wrapped, known), (wrapped, ".+?")]
    for attempt, objects in attempts:
        if slots := match(attempt, text, object=objects, **slot_patterns):
            return {**slots, "object": scene.object(unquote(slots["object"]))}
    if "{in}" not in phrase:
        return None
    slots = match(phrase.replace("{in}", ""), text, **slot_patterns)
    return None if slots is None else {**slots, "object": scene.page or ""}


def split(text: str, separator: str) -> list[str]:
    """At each separator that is outside quotes and brackets."""
    folded, origins = _folded(text)
    masked = re.sub(r"\([^()]*\)", lambda found: "_" * len(found[0]), folded)
    cuts = [0, *(at for found in re.finditer(separator, masked) for at in found.span()), len(folded)]
    pairs = zip(cuts[::2], cuts[1::2], strict=True)
    return [text[origins[start] : origins[end]].strip() for start, end in pairs]


def named(slots: Slots, *names: str) -> Slots:
    return {name: unquote(slots[name]) for name in names if name in slots}


def unquote(text: str) -> str:
    return text[1:-1] if _QUOTED.fullmatch(text) else text


def _folded(text: str) -> tuple[str, list[int]]:
    """The text folded, with what is quoted blanked out, and where each of its characters came from."""
    masked = _QUOTED.sub(lambda found: "_" * len(found[0]), text)
    letters: list[str] = []
    origins: list[int] = []
    for at, character in enumerate(masked):
        space = " " if letters and letters[-1] != " " else ""
        for letter in space if character.isspace() else fold(character):
            letters.append(letter)
            origins.append(at)
    return "".join(letters), [*origins, len(text)]
