"""One word of a search: where a record may hold it, and which records the indexes say do."""

from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from uuid import UUID

from countersign.text import fold_name
from countersign.workspace import values
from countersign.workspace.access import Workspace
from countersign.workspace.query import filters
from countersign.workspace.query.filters import Params
from countersign.workspace.storage import Record
from countersign.workspace.structure import Field, Object, Side
from countersign.workspace.values import keys, type_of

Numbers = list[int] | None  # of records. None where there are too many to list, or no index can list them


class Word:
    """A folded word. It may be part of a text, an option or a linked title, a whole number, or a record's `#40`."""

    def __init__(self, workspace: Workspace, objects: list[Object], word: str, query: str) -> None:
        self._workspace, self._word, self._query = workspace, word, query
        self.number = int(found[1]) if (found := filters.REFERENCE.fullmatch(word)) else None
        self._fields = {obj.id: workspace.fields(obj) for obj in objects}
        own = [field for fields in self._fields.values() for field in fields]
        self._sides = {obj.id: workspace.sides(obj) for obj in objects}
        titles = [self._title(side) for sides in self._sides.values() for side in sides]
        self._terms = {field.id: term for field in [*own, *titles] if (term := self._term(field))}
        self._texts = {field.id: field for field in [*own, *titles] if field.id in self._terms}
        self._keys = {field.id: exact for field in own if (exact := self._exact_keys(field))}
        self._linking: dict[str, Numbers] = {}

    def is_in(self, field: Field, record: Record) -> bool:
        """Return whether the record's value of this field holds the word."""
        if (stored := record.data.get(field.key)) is None:
            return False
        if term := self._terms.get(field.id):
            return term in (type_of(field).search_text(stored) or "")
        exact = self._keys.get(field.id)
        return bool(exact and any(keys.key(field, item) in exact for item in type_of(field).items(stored)))

    def holders(self, obj: Object) -> Numbers:
        """Return the records that hold the word. The caller may not be able to read them all."""
        if self._in_texts is None:
            return None
        found = [] if self.number is None else [self.number]
        for field in self._fields[obj.id]:
            if len(exact := self._in_keys.get(field.id, [])) > keys.RARE:
                return None
            found += exact + self._in_texts.get(field.id, [])
        for side in self.sides(obj):
            if (linking := self._linked_to_holders(side)) is None:
                return None
            found += linking
        return found

    def title_holders(self, obj: Object) -> list[int]:
        """Return the record that the word names and, if the word is rare, those whose title holds it."""
        titled = (self._in_texts or {}).get(self._workspace.title_field(obj).id, [])
        return titled if self.number is None else [self.number, *titled]

    def sides(self, obj: Object) -> list[Side]:
        """Return the relations whose linked titles may hold the word."""
        possible = self._terms if self._in_texts is None else self._in_texts
        return [side for side in self._sides[obj.id] if self._title(side).id in possible]

    def test(self, obj: Object, params: Params) -> str:
        """Return SQL that tests whether `record` holds the word. Of `record`, it reads only the number."""
        tests = [self._key_test(self._fields[obj.id], "record", params)]
        if self.number is not None:
            tests.append(f"record.number = {params.add(self.number)}")
        for side in self.sides(obj):
            if (linking := self._linked_to_holders(side)) is not None:
                tests.append(f"record.number = ANY ({params.add(linking)}::bigint[])")
                continue
            tests.append(
                f"""EXISTS (SELECT FROM workspace.record near
                WHERE near.object_id = {params.add(obj.id)} AND near.number = record.number
                    AND EXISTS (SELECT {filters.linked(self._workspace, side, params, "near")}
                        AND {self.title_test(side, params)} OFFSET 0) OFFSET 0)"""
            )
        return f"({' OR '.join(tests)})"

    def title_test(self, side: Side, params: Params) -> str:
        """Return SQL that tests whether the title of `far` holds the word."""
        return self._key_test([self._title(side)], "far", params)

    def _key_test(self, fields: list[Field], row: str, params: Params) -> str:
        tests = [
            f"""field_id = ANY ({params.add([field.id for field in among])}::uuid[])
            AND strpos(text, {params.add(term)}) > 0"""
            for term, among in self._by_term(fields).items()
        ]
        tests += [
            f"field_id = {params.add(field.id)} AND key = ANY ({params.add(self._keys[field.id])}::bytea[])"
            for field in fields
            if field.id in self._keys
        ]
        # One test for each record, which ends with the page. OFFSET 0 keeps Postgres from scanning every key.
        probes = [
            f"EXISTS (SELECT FROM workspace.record_key WHERE number = {row}.number AND {test} OFFSET 0)"
            for test in tests
        ]
        return f"({' OR '.join(probes) or 'false'})"

    def _title(self, side: Side) -> Field:
        return self._workspace.title_field(self._workspace.far_object(side))

    def _term(self, field: Field) -> str | None:
        is_searched = type_of(field).searchable and self._workspace.may_see_field(field)
        return type_of(field).search_term(self._word, self._query) if is_searched else None

    def _by_term(self, fields: list[Field]) -> dict[str, list[Field]]:
        grouped = defaultdict(list)
        for field in fields:
            if field.id in self._terms:
                grouped[self._terms[field.id]].append(field)
        return grouped

    def _exact_keys(self, field: Field) -> list[bytes]:
        """Return the keys of the options that hold the word, or of the number that it is."""
        if type_of(field).numeric and any(character.isdigit() for character in self._word):
            with suppress(values.BadValue):
                return [keys.key(field, values.read(field, self._word, self._workspace.conventions))]
        options = field.options if type_of(field).has_options else ()
        return [keys.key(field, option.id) for option in options if self._word in fold_name(option.name)]

    @cached_property
    def _in_texts(self) -> dict[UUID, list[int]] | None:
        """The records whose text holds the word, by field, or None if the word is not rare."""
        numbers = defaultdict(list)
        for term, fields in self._by_term(list(self._texts.values())).items():
            if (found := keys.containing(self._workspace.tx, fields, term)) is None:
                return None
            for field_id, number in found:
                numbers[field_id].append(number)
        return dict(numbers)

    @cached_property
    def _in_keys(self) -> dict[UUID, list[int]]:
        pairs = [(field_id, key) for field_id, exact in self._keys.items() for key in exact]
        return keys.equal_to(self._workspace.tx, pairs) if pairs else {}

    def _linked_to_holders(self, side: Side) -> Numbers:
        """Return the records that link to one which the caller may read, and whose title holds the word."""
        if self._in_texts is None:
            return None
        if side.key not in self._linking:
            (near_id, far_id), far = side.link_columns, self._workspace.far_object(side)
            rows = self._workspace.tx.rows(
                f"""SELECT (SELECT number FROM workspace.record WHERE id = linking.id)
                FROM workspace.record far, LATERAL (
                    SELECT {near_id} AS id FROM workspace.link
                    WHERE {far_id} = far.id AND relation_id = %(relation)s OFFSET 0) linking
                WHERE far.object_id = %(far)s AND far.number = ANY (%(numbers)s::bigint[])
                    AND {self._workspace.scope_sql(far, "far")}
                LIMIT {keys.RARE + 1}""",
                relation=side.relation.id,
                far=far.id,
                numbers=self._in_texts[self._title(side).id],
            )
            self._linking[side.key] = [row["number"] for row in rows] if len(rows) <= keys.RARE else None
        return self._linking[side.key]
