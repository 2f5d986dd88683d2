"""Find a thing by the name that a person gave, and say what exists when that fails. No id is ever shown."""

from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Protocol, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints

from countersign.errors import Conflict, Invalid, NotFound
from countersign.messages import _, joined, listed
from countersign.text import caseless, fold, fold_name, shorten
from countersign.workspace.limits import MAX_DESCRIPTION, MAX_NAME

MAX_SUGGESTED = 60

# This keyword marks an argument that a model is shown only where it is not nested in another.
ONLY_AT_THE_TOP = "x-only-at-the-top"

_KINDS = {
    "object": _("object"),
    "field": _("field"),
    "relation": _("relation"),
    "field or relation": _("field or relation"),
    "view": _("view"),
    "automation": _("automation"),
    "rule": _("approval rule"),
    "schedule": _("schedule"),
    "trigger": _("trigger"),
    "member": _("member"),
    "option": _("option"),
    "record": _("record"),
}


class Named(Protocol):
    @property
    def name(self) -> str: ...


T = TypeVar("T", bound=Named)


class Arguments(BaseModel):
    """The base of every tool's arguments: an unknown one is an error."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, coerce_numbers_to_str=True)


def _tidy(name: str) -> str:
    if not fold(name):
        raise ValueError(_("a name cannot be blank"))
    return " ".join(name.split())


Name = Annotated[str, StringConstraints(max_length=MAX_NAME), AfterValidator(_tidy)]
Description = Annotated[str, StringConstraints(max_length=MAX_DESCRIPTION)]


Flag = Annotated[bool, Field(exclude_if=lambda on: not on)]  # a result has it only where it is true


def matching(name: str, candidates: Iterable[T]) -> list[T]:
    """Return the candidates that have this name: but for its case, or else its Arabic spelling, or else its accents."""
    wanted = fold_name(name)
    alike = [candidate for candidate in candidates if fold_name(candidate.name) == wanted]
    for form in (caseless, fold) if len(alike) > 1 else ():
        if closer := [candidate for candidate in alike if form(candidate.name) == form(name.strip())]:
            return closer
    return alike


def find(
    kind: str, name: str, candidates: Sequence[T], describe: Callable[[T], str] = lambda found: found.name
) -> T:
    """Return the one candidate with this name, or raise an error that lists the choices."""
    found = matching(name, candidates)
    if len(found) == 1:
        return found[0]
    if found:
        raise ambiguous(kind, name, [describe(candidate) for candidate in found])
    choices = [candidate.name for candidate in candidates]
    message = _(
        "There is no {kind} named {name}. The {kind}s are: {known}.",
        kind=kind_label(kind),
        name=quoted(name),
        known=listing(choices),
    )
    raise NotFound("not_found", message, choices=choices[:MAX_SUGGESTED])


def ambiguous(kind: str, name: str, choices: list[str]) -> Invalid:
    """Return the error that asks which of several things a name means."""
    which = joined(choices, _("; "))
    message = _(
        "More than one {kind} matches {name}: {choices}. Which one is meant?",
        kind=kind_label(kind),
        name=quoted(name),
        choices=which,
    )
    return Invalid("ambiguous", message, choices=choices)


def check_free(kind: str, name: str, others: Iterable[Named]) -> None:
    """Refuse a name that one of the others has, ignoring case."""
    if any(caseless(other.name) == caseless(name) for other in others):
        raise Conflict(
            "name_taken", _("The {kind} name {name} is taken.", kind=kind_label(kind), name=quoted(name))
        )


def kind_label(kind: str) -> str:
    """Return a kind of thing, such as "field", as a message. A custom tool's own kind stays as it is."""
    return _KINDS.get(kind, kind)


def listing(names: Sequence[str], most: int = MAX_SUGGESTED) -> str:
    """Return a message that lists the first names and counts the rest."""
    if len(names) > most:
        return _("{names} and {count:,} more", names=listed(names[:most]), count=len(names) - most)
    return listed(names) or _("none")


def quoted(text: object) -> str:
    """Return the value in quotes, shortened to fit a sentence."""
    return f'"{shorten(str(text), 80)}"'
