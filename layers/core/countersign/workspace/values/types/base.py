"""What the rest of the workspace may ask of a field's type."""

from typing import Any, Literal

from countersign.messages import _
from countersign.workspace.limits import MAX_TEXT
from countersign.workspace.structure import Field
from countersign.workspace.values.conventions import BadValue, Conventions

EQUALITY_OPERATORS = ("eq", "ne", "in", "not_in", "empty", "not_empty")
RANGE_OPERATORS = ("lt", "lte", "gt", "gte", "between")


class FieldType:
    """One type of field. A subclass sets `name` and `label`, writes `parse`, and overrides what else differs.

    A value has three forms: as it was given, as a record's document stores it (JSON, usually a string), and as it is
    shown. What is shown must parse back to what is stored, because conversions and exports rely on that.
    """

    name: str
    """What tools and stored fields call the type."""
    label: str
    """What a card calls the type: a message of the catalog."""
    operators: tuple[str, ...] = EQUALITY_OPERATORS
    """The operators that a filter may use. They compare what `key` returns."""
    max_length = MAX_TEXT
    """The most characters that a given value may have."""
    notation: Literal["date_order", "decimal_mark"] | None = None
    """The convention that `parse` depends on, which an import or a conversion settles for a whole column."""

    can_identify = True
    """Whether a field of this type may be unique, or be its object's title."""
    many = False
    """Whether a stored value is a list. Each item then has a key of its own."""
    has_options = False
    """Whether a field lists its options. A value, and a saved filter, then holds an option's id."""
    has_currency = False
    """Whether a field has a currency."""
    holds_file = False
    """Whether a stored value names an attached file. No text can give one, so imports pass the field over."""
    numeric = False
    """Whether a stored value is a decimal number, which can be summed."""
    temporal = False
    """Whether a stored value is in ISO 8601, so that it can be filtered and grouped by period."""
    has_time = False
    """Whether a temporal value has a time of day, and so depends on the reader's time zone."""
    searchable = False
    """Whether a stored value is text, which a search looks in."""
    searched_as_written = False
    """Whether `search_text` is the folded value itself, so that the key starts as that text does."""
    accepts_any_text = False
    """Whether any text that is short enough is stored unchanged."""
    tells_apart = False
    """Whether two records that share a value are likely to be duplicates."""

    @property
    def is_long(self) -> bool:
        """Whether a value may be cut short when its record is loaded in brief."""
        return self.max_length > MAX_TEXT

    @property
    def has_extremes(self) -> bool:
        """Whether it makes sense to ask for the least and the greatest value."""
        return self.numeric or self.temporal

    @property
    def makes_lanes(self) -> bool:
        """Whether a kanban can be grouped by a field of this type."""
        return self.has_options and not self.many

    @property
    def is_free_form(self) -> bool:
        """Whether people word the values, so that a date or a number among them may be in any notation."""
        return (self.searchable and not self.holds_file) or self.has_options

    # Reading and showing

    def parse(self, field: Field, text: str, conventions: Conventions) -> Any:
        """Return the stored form of text that is not blank, or raise `BadValue`."""
        raise NotImplementedError

    def read(self, field: Field, given: Any, conventions: Conventions) -> Any:
        """Return the stored form of any JSON value that is not empty, or raise `BadValue`."""
        if isinstance(given, dict | list):
            raise BadValue(_("is not a single value"))
        text = str(given).lower() if isinstance(given, bool) else str(given).strip()
        if len(text) > self.max_length:
            raise BadValue(_("is longer than {limit:,} characters", limit=self.max_length))
        return self.parse(field, text, conventions)

    def show(self, field: Field, stored: Any, conventions: Conventions) -> Any:
        """Return a stored value as people and models see it."""
        return stored

    def show_item(self, field: Field, item: Any, conventions: Conventions) -> Any:
        """Like `show`, for one of `items`."""
        return self.show(field, item, conventions)

    def as_text(self, shown: Any, separator: str = ", ") -> str:
        """Return a shown value as it would be typed. The separator goes between the items of a list."""
        return str(shown)

    def could_hold(self, field: Field, stored: Any, conventions: Conventions) -> bool:
        """Return whether the field could have stored this value. An undo asks before it brings one back.

        Override it if `parse` does not accept the stored form.
        """
        try:
            return bool(self.read(field, stored, conventions) == stored)
        except BadValue:
            return False

    # Filtering, sorting and searching

    def items(self, stored: Any) -> list[Any]:
        """Return the parts of a stored value that each have a key."""
        return list(stored) if self.many else [stored]

    def key(self, item: Any) -> bytes:
        """Return bytes that compare and sort as the item does."""
        return str(item).encode()

    def search_text(self, item: Any) -> str | None:
        """Return the text in which a search and the operator `contains` look."""
        return None

    def search_term(self, word: str, query: str) -> str | None:
        """Return what a search looks for in `search_text` for one folded word, or None to skip this field."""
        return word

    def filter_term(self, folded: str) -> str:
        """Return what `contains` and `starts_with` look for in `search_text`."""
        return folded

    def comparable_sql(self, stored_text: str) -> str:
        """Turn SQL for a stored value's text into SQL that can be summed or compared."""
        return stored_text + ("::numeric" if self.numeric else ' COLLATE "C"')

    def from_sql(self, stored_text: str) -> Any:
        """Return the stored item that Postgres gave as text."""
        return stored_text

    def likeness_sql(self, key: str, text: str) -> str:
        """Turn SQL for an item's key and search text into SQL for what duplicates of it have in common."""
        return key

    def alike_keys(self, item: Any) -> list[tuple[bytes, bytes]]:
        """Return ranges that take in the key of every item with the same likeness."""
        return [(self.key(item), self.key(item))]

    # Converting and importing

    def convert_from(self, source: "FieldType", shown: Any) -> str | tuple[str, ...]:
        """Return what to give `read` for a value that a field of another type shows, or raise `BadValue`."""
        return source.as_text(shown)

    def option_names(self, field: Field, text: str) -> list[str]:
        """Return the names of the options that text gives, for a type that has options."""
        return [text]

    def recognizes(self, cell: str) -> bool:
        """Return whether a cell plainly is of this type. A new column whose cells all are gets the type."""
        return False
