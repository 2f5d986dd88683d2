"""Shadow runs. In one, an agent's background tasks only draft, and each is set against what people did."""

from collections import defaultdict
from datetime import datetime, timedelta
from typing import Any, Literal
from uuid import UUID

from pydantic import BaseModel, computed_field

from countersign.db import Row, Tx, as_json, transaction
from countersign.errors import Conflict, NotFound
from countersign.evidence import retention
from countersign.governance.shadow_drafts import DraftedWrite, read_item
from countersign.logs import isolated
from countersign.messages import _
from countersign.settings import settings
from countersign.workspace.history import effects
from countersign.workspace.history.effects import Disagreement

Status = Literal["active", "completed", "canceled"]
RiskTier = Literal["low", "medium", "high"]
Skip = Literal["nothing_proposed", "unfinished", "canceled", "too_large"]

MAX_PEOPLE_ITEMS = 20_000
MAX_COMPARISONS = 100  # in one request or tick
MAX_ERASURES = 1000

VERDICT = """CASE WHEN compared_at IS NULL THEN 'waiting' WHEN agreement_flag THEN 'agreed'
    WHEN NOT agreement_flag THEN 'disagreed' ELSE 'skipped' END"""


class ShadowRun(BaseModel):
    id: UUID
    agent: str
    workflow_type: str
    risk_tier: RiskTier
    status: Status
    created_at: datetime
    ended_at: datetime | None
    waiting: int = 0
    agreed: int = 0
    disagreed: int = 0
    skipped: int = 0

    @computed_field  # type: ignore[prop-decorator]
    @property
    def agreement_rate(self) -> float | None:
        compared = self.agreed + self.disagreed
        return round(self.agreed / compared, 4) if compared else None


class ShadowDecision(BaseModel):
    """How one task's drafts compare with what people did.

    It holds no values, since its reader may have no right to the records.
    """

    id: UUID
    task_id: UUID
    verdict: Literal["waiting", "agreed", "disagreed", "skipped"]
    reason: Disagreement | Skip | None
    tools: list[str]
    changes: list[UUID]
    created_at: datetime
    erased_at: datetime | None


def start(tx: Tx, agent_id: UUID, workflow_type: str, risk_tier: RiskTier) -> ShadowRun:
    run_id = tx.value(
        """INSERT INTO agents.agent_shadow_run (agent_identity_id, workflow_type, risk_tier)
        VALUES (%(agent)s, %(workflow)s, %(risk)s) ON CONFLICT DO NOTHING RETURNING id""",
        agent=agent_id,
        workflow=workflow_type,
        risk=risk_tier,
    )
    if run_id is None:
        raise Conflict("shadow_run_active", _("This agent is already in a shadow run. End that one first."))
    retention.provide(tx)
    return find(tx, run_id)


def end(tx: Tx, run_id: UUID, status: Literal["completed", "canceled"]) -> ShadowRun:
    """End the run, unless it has ended already. The scheduler compares the decisions that this does not get to."""
    waiting = tx.rows(
        """UPDATE agents.agent_shadow_run SET status = %(status)s, ended_at = now()
        WHERE id = %(run)s AND status = 'active';

        SELECT decision.id FROM agents.agent_shadow_decision decision
        JOIN agents.agent_task task ON task.id = decision.agent_task_id
        WHERE shadow_run_id = %(run)s AND compared_at IS NULL AND task.completed_at IS NOT NULL
        ORDER BY decision.created_at LIMIT %(most)s""",
        run=run_id,
        status=status,
        most=MAX_COMPARISONS,
    )
    for decision in waiting:
        _compare(tx, decision["id"])
    return find(tx, run_id)


def select(tx: Tx, condition: str, **params: Any) -> list[ShadowRun]:
    rows = tx.rows(
        f"""SELECT * FROM (
            SELECT run.*, agent.code AS agent, (
                SELECT json_object_agg(verdict, count) FROM (
                    SELECT {VERDICT} AS verdict, count(*) FROM agents.agent_shadow_decision
                    WHERE shadow_run_id = run.id GROUP BY verdict) tally) AS verdicts
            FROM agents.agent_shadow_run run JOIN identity.agent_identity agent ON agent.id = agent_identity_id
        ) run WHERE {condition}""",
        **params,
    )
    return [ShadowRun(**row, **row["verdicts"] or {}) for row in rows]


def find(tx: Tx, run_id: UUID) -> ShadowRun:
    for run in select(tx, "id = %(id)s", id=run_id):
        return run
    raise NotFound("shadow_run_not_found", _("There is no such shadow run."))


def decisions(tx: Tx, condition: str, **params: Any) -> list[ShadowDecision]:
    rows = tx.rows(
        f"""SELECT id, agent_task_id AS task_id, {VERDICT} AS verdict, created_at, erased_at,
            coalesce(disagreement_reason, skip_reason) AS reason,
            jsonb_path_query_array(agent_recommendation, '$[*].tool') AS tools,
            coalesce(human_action -> 'changes', '[]') AS changes
        FROM agents.agent_shadow_decision WHERE {condition}""",
        **params,
    )
    return [ShadowDecision(**row) for row in rows]


def compare_due() -> int:
    """Compare the decisions whose wait is over, and count them. This is a stage of the scheduler's tick."""
    with transaction(None) as tx:
        sql = "SELECT * FROM agents.due_shadow_decisions(%(wait)s, %(most)s)"
        due = tx.rows(sql, wait=_wait(), most=MAX_COMPARISONS)
    compared = 0
    for row in due:
        with isolated("compared"):
            with transaction(row["tenant"]) as tx:
                done = _compare(tx, row["decision"])
            compared += done
    return compared


def erase_expired() -> int:
    """Erase the drafts that are past their retention, and count them. This is a stage of the scheduler's tick."""
    with transaction(None) as tx:
        return int(tx.value("SELECT agents.erase_shadow_drafts(%(most)s)", most=MAX_ERASURES))


def _wait() -> timedelta:
    return timedelta(hours=settings().shadow_window_hours)


def _compare(tx: Tx, decision_id: UUID) -> bool:
    """Record the decision's verdict. Returns False if it has been compared meanwhile."""
    decision = tx.row(
        """SELECT shadow_run_id, agent_recommendation, decision.created_at AS since,
            least(task.completed_at + %(wait)s, run.ended_at) AS until, run.status = 'canceled' AS canceled,
            task.status <> 'completed' OR task.completed_at > run.ended_at AS unfinished
        FROM agents.agent_shadow_decision decision
        JOIN agents.agent_shadow_run run ON run.id = decision.shadow_run_id
        JOIN agents.agent_task task ON task.id = decision.agent_task_id
        WHERE decision.id = %(id)s AND compared_at IS NULL FOR NO KEY UPDATE OF decision""",
        id=decision_id,
        wait=_wait(),
    )
    if decision is None:
        return False
    outcome = _outcome(tx, decision)
    if isinstance(outcome, str):
        result = "skip_reason = %(outcome)s"
        params: dict[str, Any] = {"outcome": outcome}
    else:
        result = "human_action = %(done)s, agreement_flag = %(why)s IS NULL, disagreement_reason = %(why)s"
        params = {"done": as_json({"changes": sorted(outcome[0])}), "why": outcome[1]}
    sql = f"UPDATE agents.agent_shadow_decision SET compared_at = now(), {result} WHERE id = %(id)s"
    tx.defer(sql, id=decision_id, **params)
    return True


def _outcome(tx: Tx, decision: dict[str, Any]) -> Skip | tuple[set[UUID], Disagreement | None]:
    if decision["canceled"]:
        return "canceled"
    if decision["unfinished"]:
        return "unfinished"
    writes = [DraftedWrite(**write) for write in decision["agent_recommendation"]]
    if any(write.items is None for write in writes):
        return "too_large"
    proposed = effects.net((write.change, item) for write in writes for item in write.items or ())
    if not proposed:
        return "nothing_proposed"
    done = _done_by_people(tx, writes, decision["since"], decision["until"])
    if len(done) > MAX_PEOPLE_ITEMS:
        return "too_large"
    others = _answers_to_later_tasks(tx, decision, done)
    answer = ((row["change_id"], read_item(row)) for row in done if row["change_id"] not in others)
    return effects.compare(proposed, effects.net(answer))


def _answers_to_later_tasks(tx: Tx, decision: Row, done: list[Row]) -> set[UUID]:
    """Return the changes that rewrite a value after a later task has drafted it anew, and their undos."""
    writes = [(row, (str(row["entity_id"]), key)) for row in done for key in row["after"]]
    first_written = {place: row["created_at"] for row, place in reversed(writes)}
    if len(first_written) == len(writes):
        return set()
    drafted: dict[tuple[str, str], list[datetime]] = defaultdict(list)
    for draft in tx.rows(
        """SELECT created_at, item ->> 'entity_id' AS entity, key FROM agents.agent_shadow_decision,
            jsonb_path_query(agent_recommendation, '$[*].items[*]') item, jsonb_object_keys(item -> 'after') key
        WHERE shadow_run_id = %(shadow_run_id)s AND created_at > %(since)s AND created_at < %(until)s
            AND item ->> 'entity_id' = ANY (%(entities)s)""",
        **decision,
        entities=list({entity for entity, _key in first_written}),
    ):
        drafted[draft["entity"], draft["key"]].append(draft["created_at"])
    changes: set[UUID] = set()
    for row, place in writes:
        asked_again = any(first_written[place] < at < row["created_at"] for at in drafted[place])
        if row["undoes"] in changes or (asked_again and not row["undoes"]):
            changes.add(row["change_id"])
    return changes


def _done_by_people(tx: Tx, writes: list[DraftedWrite], since: datetime, until: datetime) -> list[Row]:
    """Return what people changed, directly or by approving a card, that could overlap with the drafts."""
    items = [item for write in writes for item in write.items or ()]
    new = {item.kind for item in items if item.before is None}
    ends = [item.after[end] for item in items if item.kind == "link" for end in ("source", "target")]
    return tx.rows(
        """SELECT item.*, change.created_at, change.undoes
        FROM workspace.change JOIN workspace.change_item item ON item.change_id = change.id
        WHERE change.created_at BETWEEN %(since)s AND %(until)s
            AND (change.source_type = 'user' OR EXISTS (
                SELECT FROM agents.agent_action action
                WHERE source_module_id = (SELECT id FROM platform.module_catalog WHERE code = 'workspace')
                    AND action.source_type = 'change' AND source_ref = change.id
                    AND approval_request_id IS NOT NULL))
            AND (%(anywhere)s OR change.object_id = ANY (%(objects)s::uuid[]) OR EXISTS (
                SELECT FROM workspace.change_item its
                WHERE its.change_id = change.id AND (its.kind = ANY (%(kinds)s::text[])
                    OR ARRAY[its.entity_id, its.link_source_id, its.link_target_id] && %(ids)s::uuid[])))
        ORDER BY change.position, item.position LIMIT %(most)s""",
        since=since,
        until=until,
        anywhere="object" in new,  # people's own would have another id
        objects=[write.object_id for write in writes if "record" in new],
        kinds=list(new - {"record"}),
        ids=[*(str(item.entity_id) for item in items), *ends],
        most=MAX_PEOPLE_ITEMS + 1,
    )
