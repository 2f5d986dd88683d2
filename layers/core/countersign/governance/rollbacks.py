"""Undoing an agent's action follows that tool's recipe, and is entered in the ledger beside the action."""

from collections.abc import Iterable
from typing import NamedTuple
from uuid import UUID

from countersign import tasks
from countersign.db import Tx
from countersign.db.migrate import Owner
from countersign.errors import Conflict
from countersign.governance.catalog import ToolVersion
from countersign.messages import _
from countersign.workspace.drafts import Draft


class Reversals(NamedTuple):
    """A change's latest undo, and the undo of that. With a redo, the change is in force again."""

    undo: UUID | None
    redo: UUID | None


def reversals(tx: Tx, change_id: UUID) -> Reversals:
    row = tx.row(reversals_query("%(id)s"), id=change_id)
    return Reversals(**row) if row else Reversals(None, None)


def reversals_query(change_id: str) -> str:
    """Return the query for `Reversals`, which has no row if there is no undo. `change_id` is an SQL expression."""
    return f"""WITH RECURSIVE chain AS (
            SELECT id, undoes, position, false AS is_redo FROM workspace.change WHERE undoes = {change_id}
            UNION ALL
            SELECT later.id, later.undoes, later.position, NOT is_redo
            FROM workspace.change later JOIN chain ON later.undoes = chain.id)
        SELECT CASE WHEN is_redo THEN undoes ELSE id END AS undo, CASE WHEN is_redo THEN id END AS redo
        FROM chain ORDER BY position DESC LIMIT 1"""


def sync_recipes(owner: Owner, tools: Iterable[ToolVersion], undo: ToolVersion) -> None:
    """Give each write tool a recipe for every workspace. A retired tool keeps its own, as its actions remain."""
    owner.execute(
        """INSERT INTO agents.rollback_recipe AS recipe
            (action_type, compensating_action_type, compensating_service_method, automation_source)
        SELECT unnest(%(tools)s::text[]), %(undo)s, %(method)s, 'seed'
        ON CONFLICT (action_type) WHERE tenant_id IS NULL AND deleted_at IS NULL DO UPDATE
        SET compensating_service_method = excluded.compensating_service_method
        WHERE recipe.compensating_service_method <> excluded.compensating_service_method""",
        {
            "tools": [tool.code for tool in tools if tool.is_write],
            "undo": undo.code,
            "method": undo.service_reference,
        },
    )


def record(undo: Draft) -> None:
    """Enter an undo in the ledger, unless the tool's recipe is turned off.

    A person's own change has no action, and so no rollback. A workspace's recipe overrides the global one.
    """
    action = undo.tx.row(
        """SELECT action.id, action.action_type, change.agent_task_id, recipe.id AS recipe_id, recipe.is_active
        FROM agents.agent_action action
        JOIN workspace.change ON change.id = action.source_ref
        LEFT JOIN agents.rollback_recipe recipe
            ON recipe.action_type = action.action_type AND recipe.deleted_at IS NULL
        WHERE source_module_id = (SELECT id FROM platform.module_catalog WHERE code = 'workspace')
            AND action.source_type = 'change' AND source_ref = %(change)s
        ORDER BY recipe.tenant_id NULLS LAST LIMIT 1""",
        change=undo.undoes,
    )
    if action is None:
        return
    if not action["is_active"]:
        raise Conflict(
            "rollback_disabled",
            _("Undoing an agent's changes of this kind is turned off."),
            tool=action["action_type"],
        )
    undo.tx.defer(
        """WITH done AS (
            INSERT INTO agents.rollback_execution
                (agent_action_id, rollback_recipe_id, status, compensating_source_module, compensating_source_type,
                 compensating_source_ref, initiated_by_actor_id, completed_at)
            VALUES (%(action)s, %(recipe)s, 'completed', 'workspace', 'change', %(undo)s, %(actor)s, now())
            RETURNING id)
        UPDATE agents.agent_incident SET rollback_execution_id = done.id FROM done
        WHERE agent_action_id = %(action)s""",
        action=action["id"],
        recipe=action["recipe_id"],
        undo=undo.id,
        actor=undo.caller.id,
    )
    tasks.log_event(undo.tx, action["agent_task_id"], "rolled_back", change=undo.undoes, undone_by=undo.id)
