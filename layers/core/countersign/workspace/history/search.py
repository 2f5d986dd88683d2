"""Narrow the history by words, by person and by agent.

Words are sought only in what the caller may see of a change. No index could serve that, so a request reads a bounded
stretch of the history, and its cursor goes on from there.
"""

import re
from dataclasses import dataclass
from typing import Any

from countersign.messages import _
from countersign.text import search_patterns
from countersign.workspace.access import Workspace
from countersign.workspace.drafts import SAMPLE
from countersign.workspace.history import log
from countersign.workspace.limits import check_limit
from countersign.workspace.structure import Field
from countersign.workspace.values import type_of

MAX_WORDS = 6
STRETCH = 5000  # changes that one request searches


@dataclass(frozen=True)
class Search:
    text: str = ""
    by: str | None = None  # a member's name or email
    agent: str | None = None  # an agent's code, or the name of a key or an outside client

    def conditions(self, workspace: Workspace, params: dict[str, Any]) -> list[str]:
        """Return conditions for `log.select`, and add their parameters to `params`."""
        conditions = []
        if self.by:
            conditions.append("actor_id = %(by)s")
            params["by"] = workspace.member(self.by).id
        if self.agent:
            conditions.append(
                f"""num_nonnulls(agent_task_id, restored_agent, key_name) > 0 AND (
                source_type = 'ai' AND {log.AGENT} = %(agent)s OR {log.CLIENT} = %(agent)s)"""
            )
            params["agent"] = self.agent
        patterns = search_patterns(self.text)
        check_limit(len(patterns), MAX_WORDS, _("words in a search"))
        return conditions + [
            _holds(workspace, pattern, f"word{index}", params) for index, pattern in enumerate(patterns)
        ]


def end_of_stretch(workspace: Workspace, before: int | None) -> log.Mark | None:
    """Return the oldest change that a search from this position reads, or None if it reads all that are left."""
    rows = workspace.tx.rows(
        f"""SELECT id, position FROM workspace.change WHERE {"position < %(before)s" if before else "true"}
        ORDER BY position DESC OFFSET {STRETCH - 1} LIMIT 2""",
        before=before,
    )
    return log.Mark(**rows[0]) if len(rows) == 2 else None


def _holds(workspace: Workspace, pattern: str, name: str, params: dict[str, Any]) -> str:
    """Return SQL that finds one word: in the label, the author's name, or a field that changed or its values."""
    found_in = re.compile(pattern).search
    fields = workspace.fields_of_every_object()
    options = [option.id for field in fields for option in field.options if found_in(option.name)]
    params |= {
        name: pattern,
        f"{name}_people": [member.id for member in workspace.members.values() if found_in(member.name)],
        f"{name}_fields": [field.key for field in fields if found_in(field.name)],
        f"{name}_options": options,
        "visible": [field.key for field in fields],
        "written_out": [field.key for field in fields if _is_written_out(field)],
    }
    return f"""({log.LABEL} ~ %({name})s OR actor_id = ANY (%({name}_people)s::uuid[]) OR EXISTS (
        SELECT FROM workspace.change_item item
        WHERE item.change_id = change.id AND item.position <= {SAMPLE} AND item.kind = 'record' AND CASE
            WHEN EXISTS (
                SELECT FROM (SELECT * FROM jsonb_each(after) UNION ALL SELECT * FROM jsonb_each(before)) held
                WHERE key = ANY (%(visible)s::text[]) AND value <> 'null' AND (
                    key = ANY (%({name}_fields)s::text[]) OR CASE
                        WHEN key = ANY (%(written_out)s::text[]) THEN value #>> '{{}}' ~ %({name})s
                        ELSE value ?| %({name}_options)s::text[] END))
            THEN (SELECT {workspace.readable_sql()} FROM workspace.record WHERE record.id = item.entity_id) END
        OFFSET 0))"""


def _is_written_out(field: Field) -> bool:
    """Return whether the field stores the text that a person reads, where a choice or a file stores an id."""
    kind = type_of(field)
    return (kind.searchable and not kind.holds_file) or kind.numeric or kind.temporal
