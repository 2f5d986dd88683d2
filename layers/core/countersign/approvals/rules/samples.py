"""Show an approver the records that a rule holds. A large write's own preview may have none of them."""

from collections.abc import Iterator

from countersign.approvals.rules import conditions
from countersign.approvals.shown_fields import RECORD_TOOLS
from countersign.messages import _, listed
from countersign.text import shorten
from countersign.workspace import records, storage
from countersign.workspace.drafts import Difference, Draft
from countersign.workspace.storage import linked_records
from countersign.workspace.structure import Object, Rule

MAX_RULES = 5
MAX_RECORDS = 10
MAX_VALUE = 80


def rows(draft: Draft, tool: str, held_by: list[Rule]) -> Iterator[Difference]:
    """Yield rows for the card. They are no part of what it is bound to, since rules change while it waits."""
    for rule in [rule for rule in held_by if rule.filters][:MAX_RULES]:
        assert rule.object_id
        written = draft.footprint.records.get(rule.object_id)
        if written and (written.documents is None or len(written.documents) > 1):
            yield from _of_rule(draft, tool, draft.structure.get(Object, rule.object_id), rule)


def _of_rule(draft: Draft, tool: str, obj: Object, rule: Rule) -> Iterator[Difference]:
    total, ids = conditions.matches(draft, obj, rule, MAX_RECORDS)
    if not total:
        return
    yield Difference(field=draft.translate(_("Records held by {rule}", rule=rule.name)), after=total)
    # A record tool's card gives the values that it sets, and is judged to show no others.
    columns = set() if tool in RECORD_TOOLS else {saved.path[0] for saved in rule.filters}
    watched = [field for field in draft.fields(obj) if field.key in columns]
    for record in storage.load(draft.tx, obj, ids):
        values = listed(
            _("{field} = {value}", field=name, value=shorten(str(value), MAX_VALUE))
            for name, value in records.shown_values(draft, watched, record).items()
            if value is not None
        )
        yield Difference(
            field=linked_records.title(draft, obj, record), after=draft.translate(values) or rule.name
        )
