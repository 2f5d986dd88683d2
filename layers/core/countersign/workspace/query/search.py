"""Find records by words: in their texts, options and numbers, and in the titles that they link to."""

from dataclasses import dataclass, field

from countersign.errors import Invalid
from countersign.messages import _
from countersign.text import fold_name
from countersign.workspace import storage
from countersign.workspace.access import Workspace
from countersign.workspace.limits import MAX_PAGE, MAX_TEXT, check_limit
from countersign.workspace.query import filters
from countersign.workspace.query.filters import Params
from countersign.workspace.query.search_words import Numbers, Word
from countersign.workspace.storage import BRIEF_COLUMNS, Record, linked_records
from countersign.workspace.structure import Field, Object
from countersign.workspace.values.key_encoding import text_key

MAX_WORDS = 12


@dataclass(frozen=True)
class Hit:
    obj: Object
    record: Record
    fields: list[Field]  # those that hold one of the words
    links: dict[str, str] = field(default_factory=dict)  # by relation, a linked title that holds one


class Search:
    """A search for records that hold every word."""

    def __init__(self, workspace: Workspace, objects: list[Object], text: str) -> None:
        check_limit(len(text), MAX_TEXT, _("characters in a search"))
        self._workspace, self._objects, self._text = workspace, objects, fold_name(text)
        words = sorted(dict.fromkeys(self._text.split()), key=len, reverse=True)
        if not words:
            raise Invalid("invalid_filter", _("A search needs text that is not blank."))
        check_limit(len(words), MAX_WORDS, _("words in a search"))
        self._words = [Word(workspace, objects, word, self._text) for word in words]

    def condition(self, obj: Object, params: Params) -> str:
        """Return SQL that tests whether `record` holds every word."""
        conditions = [word.test(obj, params) for word in self._words]
        if (candidates := self._candidates(obj)) is not None:
            conditions.insert(0, f"record.number = ANY ({params.add(candidates)}::bigint[])")
        return " AND ".join(conditions)

    def best(self, count: int) -> list[Hit]:
        """Return the best hits: a record's number or whole title, then its title, its values and its links."""
        hits = [
            Hit(obj, record, [])
            for obj in self._objects
            if self._candidates(obj) != []
            for record in self._matches(obj)
        ]
        best = [self._whole(hit) for hit in sorted(hits, key=self._rank)[:count]]
        for obj in self._objects:
            if linking := [hit for hit in best if hit.obj is obj and not self._holds_all_itself(hit)]:
                self._add_links(obj, linking)
        return best

    def _candidates(self, obj: Object) -> Numbers:
        """Return the records that hold a rare word, or None if no word is rare."""
        return next((found for word in self._words if (found := word.holders(obj)) is not None), None)

    def _whole(self, hit: Hit) -> Hit:
        """Find the fields that hold a word. A record with a value that was cut is read whole for that, and not kept."""
        record = hit.record
        if any(isinstance(value, str) and len(value) >= MAX_TEXT for value in record.data.values()):
            [record] = storage.load(self._workspace.tx, hit.obj, [record.id])
        fields = self._workspace.fields(hit.obj)
        holding = [own for own in fields if any(word.is_in(own, record) for word in self._words)]
        return Hit(hit.obj, hit.record, holding)

    def _add_links(self, obj: Object, hits: list[Hit]) -> None:
        """Give each hit the linked titles through which it was found."""
        by_id = {hit.record.id: hit for hit in hits}
        for side in dict.fromkeys(side for word in self._words for side in word.sides(obj)):
            params, far = Params(), self._workspace.far_object(side)
            titled = " OR ".join(word.title_test(side, params) for word in self._words)
            rows = self._workspace.tx.rows(
                f"""SELECT near.id AS near_id, found.* FROM unnest({params.add(list(by_id))}::uuid[]) near (id),
                LATERAL (SELECT {BRIEF_COLUMNS} FROM workspace.record WHERE id = (
                    SELECT far.id {filters.linked(self._workspace, side, params, "near")}
                        AND ({titled}) LIMIT 1)) found""",
                **params,
            )
            for row in rows:
                links = by_id[row.pop("near_id")].links
                links[side.name] = linked_records.title(self._workspace, far, Record(**row))

    def _matches(self, obj: Object) -> list[Record]:
        """Return the oldest records that match, and also those that match by their title or number."""
        params = Params()
        matching = f"""SELECT {BRIEF_COLUMNS} FROM workspace.record
            WHERE {filters.where(self._workspace, obj, [], "all", params)} AND {self.condition(obj, params)}"""
        exact = f"""number IN (SELECT number FROM workspace.record_key
            WHERE field_id = {params.add(self._workspace.title_field(obj).id)}
                AND key = {params.add(text_key(self._text))})"""
        titled = f"number = ANY ({params.add(self._words[0].title_holders(obj))}::bigint[])"
        parts = (
            f"({matching} AND {test} ORDER BY number LIMIT {MAX_PAGE})" for test in ("true", exact, titled)
        )
        sql = f"{' UNION '.join(parts)} ORDER BY number"
        return [Record(**row) for row in self._workspace.tx.rows(sql, **params)]

    def _rank(self, hit: Hit) -> int:
        title = self._workspace.title_field(hit.obj)
        if any(word.number == hit.record.number for word in self._words):
            return 0
        if all(word.is_in(title, hit.record) for word in self._words):
            return int(fold_name(str(hit.record.data[title.key])) != self._text)
        return 2 if self._holds_all_itself(hit) else 3

    def _holds_all_itself(self, hit: Hit) -> bool:
        fields = self._workspace.fields(hit.obj)
        return all(
            word.number == hit.record.number or any(word.is_in(own, hit.record) for own in fields)
            for word in self._words
        )
