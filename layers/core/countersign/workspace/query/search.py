"""Find records by words, in any of their active text fields."""

from dataclasses import dataclass
from uuid import UUID

from countersign.errors import Invalid
from countersign.messages import _
from countersign.text import fold_name
from countersign.workspace import storage
from countersign.workspace.access import Workspace
from countersign.workspace.limits import MAX_PAGE, MAX_TEXT, check_limit
from countersign.workspace.query import filters
from countersign.workspace.query.filters import Params
from countersign.workspace.storage import BRIEF_COLUMNS, Record
from countersign.workspace.structure import Field, Object
from countersign.workspace.values import keys, type_of
from countersign.workspace.values.key_encoding import text_key

MAX_WORDS = 12


@dataclass(frozen=True)
class Hit:
    obj: Object
    record: Record
    fields: list[Field]  # those that hold one of the words


class Search:
    """A search for records in which every word is part of some value."""

    def __init__(self, workspace: Workspace, objects: list[Object], text: str) -> None:
        check_limit(len(text), MAX_TEXT, _("characters in a search"))
        self._workspace, self._objects, self._text = workspace, objects, fold_name(text)
        self._words = sorted(dict.fromkeys(self._text.split()), key=len, reverse=True)
        if not self._words:
            raise Invalid("invalid_filter", _("A search needs text that is not blank."))
        check_limit(len(self._words), MAX_WORDS, _("words in a search"))
        self._fields = {
            obj.id: [field for field in workspace.fields(obj) if type_of(field).searchable] for obj in objects
        }
        self._candidates = self._holders_of_a_rare_word()

    def condition(self, obj: Object, params: Params) -> str:
        """Return SQL that tests whether `record` holds every word."""
        conditions = []
        if self._candidates is not None:
            conditions.append(f"record.number = ANY ({params.add(self._candidates[obj.id])}::bigint[])")
        for word in self._words:
            tests = [
                f"""field_id = ANY ({params.add([field.id for field in fields])}::uuid[])
                AND strpos(text, {params.add(term)}) > 0"""
                for term, fields in self._terms(word, self._fields[obj.id]).items()
            ]
            # OFFSET 0 keeps this a test of each record, which ends with the page, and not a scan of every key.
            conditions.append(
                f"""EXISTS (SELECT FROM workspace.record_key
                WHERE number = record.number AND ({" OR ".join(tests) or "false"}) OFFSET 0)"""
            )
        return " AND ".join(conditions)

    def best(self, count: int) -> list[Hit]:
        """Return the best hits: whole titles first, then titles that hold every word, then the rest."""
        hits = [
            Hit(obj, record, [])
            for obj in self._objects
            if self._candidates is None or self._candidates[obj.id]
            for record in self._matches(obj)
        ]
        return [self._whole(hit) for hit in sorted(hits, key=self._rank)[:count]]

    def _whole(self, hit: Hit) -> Hit:
        """Find the fields that hold a word. A record with a value that was cut is read whole for that, and not kept."""
        record = hit.record
        if any(isinstance(value, str) and len(value) >= MAX_TEXT for value in record.data.values()):
            [record] = storage.load(self._workspace.tx, hit.obj, [record.id])
        return Hit(
            hit.obj,
            hit.record,
            [field for field in self._fields[hit.obj.id] if self._words_in(field, record)],
        )

    def _matches(self, obj: Object) -> list[Record]:
        """Return the oldest records that match, and also those whose title is exactly the query."""
        params = Params()
        matching = f"""SELECT {BRIEF_COLUMNS} FROM workspace.record
            WHERE {filters.where(self._workspace, obj, [], "all", params)} AND {self.condition(obj, params)}"""
        titled = f"""number IN (SELECT number FROM workspace.record_key
            WHERE field_id = {params.add(self._workspace.title_field(obj).id)}
                AND key = {params.add(text_key(self._text))})"""
        page = f"ORDER BY number LIMIT {MAX_PAGE}"
        sql = f"({matching} {page}) UNION ({matching} AND {titled} {page}) ORDER BY number"
        return [Record(**row) for row in self._workspace.tx.rows(sql, **params)]

    def _rank(self, hit: Hit) -> int:
        title = self._workspace.title_field(hit.obj)
        if title not in self._fields[hit.obj.id] or self._words_in(title, hit.record) < len(self._words):
            return 2
        return int(fold_name(hit.record.data[title.key]) != self._text)

    def _words_in(self, field: Field, record: Record) -> int:
        text = type_of(field).search_text(record.data[field.key]) if field.key in record.data else None
        return sum(term in (text or "") for word in self._words for term in self._terms(word, [field]))

    def _terms(self, word: str, fields: list[Field]) -> dict[str, list[Field]]:
        """Return what to look for, with the fields in which to look for it."""
        terms: dict[str, list[Field]] = {}
        for field in fields:
            if term := type_of(field).search_term(word, self._text):
                terms.setdefault(term, []).append(field)
        return terms

    def _holders_of_a_rare_word(self) -> dict[UUID, list[int]] | None:
        """Return the numbers of the records that hold a rare word, by object, or None if no word is rare."""
        fields = {field.id: field for own in self._fields.values() for field in own}
        for word in self._words:
            terms = self._terms(word, list(fields.values())).items()
            found = [keys.containing(self._workspace.tx, among, term) for term, among in terms]
            if None not in found:
                numbers: dict[UUID, list[int]] = {object_id: [] for object_id in self._fields}
                for field_id, number in (pair for pairs in found for pair in pairs or []):
                    numbers[fields[field_id].object_id].append(number)
                return numbers
        return None
