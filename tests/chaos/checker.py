"""The verdict on a round, from the database and the logs alone. It uses none of the product's code."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass

import psycopg
from psycopg.rows import namedtuple_row

from tests.chaos import direct_checker

# Each of the agents' new records and edits, and each effect as often as its receiver applied it, with the entries
# that the history, or the outbox, and the ledger have for it.
RECORDS = """
    SELECT value AS name,
        ARRAY(SELECT change_id::text FROM workspace.change_item item
              JOIN workspace.change ON change.id = change_id WHERE entity_id = record.id) AS changes,
        (SELECT count(*) FROM workspace.change_item item
         JOIN agents.agent_action action ON action.source_ref::text = change_id::text
         WHERE entity_id = record.id) AS actions,
        NULL AS replaced
    FROM workspace.record LEFT JOIN jsonb_each_text(data) ON true
    WHERE tenant_id = ANY (%(tenants)s::uuid[]) AND NOT deleted
        AND object_id IN (SELECT id FROM workspace.object WHERE name = 'Marks')
    UNION ALL
    SELECT value, ARRAY[change.id::text],
        (SELECT count(*) FROM agents.agent_action WHERE source_ref::text = change.id::text), before ->> key
    FROM workspace.change JOIN workspace.change_item item ON change_id = change.id, jsonb_each_text(after)
    WHERE change.tenant_id = ANY (%(tenants)s::uuid[]) AND source_type = 'ai'
        AND object_id IN (SELECT id FROM workspace.object WHERE name = 'Shared')
    UNION ALL
    SELECT name, ARRAY(SELECT id::text FROM platform.delivery WHERE content ->> 'text' = name AND status = 'delivered'),
        (SELECT count(*) FROM platform.delivery JOIN agents.agent_action ON source_ref = delivery.id
         WHERE content ->> 'text' = name), NULL
    FROM unnest(%(applied)s::text[]) name"""

TASKS = """
    SELECT id::text, conversation_id::text AS conversation, request_id, completed_at
    FROM agents.agent_task WHERE tenant_id = ANY (%(tenants)s::uuid[])"""

COUNTS = ("lost", "doubled", "unapproved", "stuck", "deadlocks", "unexplained")


@dataclass(frozen=True)
class Verdict:
    approved: set
    lost: set
    doubled: set
    unapproved: set
    stuck: set
    deadlocks: list
    unexplained: list  # answers of 5xx to requests that no fault had touched
    refused: set  # approved, not written, and the client was told that the card was stale or the object busy
    direct: direct_checker.Findings
    abandoned: set  # approved, not written, and the client was told that the run had died too often
    failures: Counter  # of turns, by error code
    choices: Counter
    turns: int
    proposals: int  # among the turns
    effects: int

    @property
    def counts(self):
        return {name: len(getattr(self, name)) for name in COUNTS}

    @property
    def clean(self):
        """Only Postgres and a slow machine can bring on `worker_lost`, so more than a few is a fault."""
        gave_up = self.failures["worker_lost"]
        if self.direct.refusals.keys() - direct_checker.CLEAN_REFUSALS:
            return False
        return not any(self.counts.values()) and self.failures.total() == gave_up <= 2 + self.turns // 100


def check(database_url, logs, postgres_log):
    """Deadlocks are counted in the text of Postgres's log, because a crash resets its statistics."""
    events = defaultdict(list)
    for log in logs:
        for event in map(json.loads, log.read_text().splitlines()):
            events[event["event"]].append(event)
    tenants = list({event["tenant"] for event in events["furnished"]})
    given = {"tenants": tenants, "applied": [event["name"] for event in events["applied"]]}
    with psycopg.connect(database_url, row_factory=namedtuple_row) as database:
        records, tasks = (database.execute(query, given).fetchall() for query in (RECORDS, TASKS))
        direct = direct_checker.check(database, tenants, events)

    task_of = {name: event["task"] for event in events["decided"] for name in event["approved"]}
    declined = {name for event in events["decided"] for name in event["declined"]}
    endings = {event["turn"]["task_id"]: event["turn"] for event in events["ended"]}
    errors = {task: turn["error"]["code"] for task, turn in endings.items() if turn["error"]}
    receipts = Counter(one["change"] for turn in endings.values() for one in turn["changes"])
    has_receipt = endings.keys()  # a superseded turn ends with no frame of its own

    def traces(record):
        """How often each account of a write mentions it. All must say once."""
        on_receipt = [receipts[one] for one in record.changes if task_of.get(record.name) in has_receipt]
        return [len(record.changes), record.actions, *on_receipt]

    written = {record.name for record in records}
    whole = {record.name for record in records if min(traces(record)) > 0}
    abandoned = {name for name in task_of.keys() - written if errors.get(task_of[name]) == "worker_lost"}
    shown = {name: value for event in events["decided"] for name, value in event["replaces"].items()}
    unseen = {record.name for record in records if record.replaced != shown.get(record.name)}
    # Nobody else writes to what an agent creates, so only an edit may go stale.
    refused = task_of.keys() & {
        event["name"]
        for event in events["refused"]
        if event["code"] == "busy" or (event["code"] == "stale" and event["name"] in shown)
    }
    slots = Counter(_slot(record.name) for record in records)
    return Verdict(
        approved=set(task_of),
        lost=(task_of.keys() - whole - abandoned - refused) | direct.lost,
        doubled={_slot(one.name) for one in records if max(slots[_slot(one.name)], *traces(one)) > 1}
        | direct.doubled,
        unapproved=(written - (task_of.keys() - declined - refused)) | unseen | direct.unapproved,
        stuck=_stuck(events, tasks, endings) | direct.stuck,
        deadlocks=[line for line in postgres_log.splitlines() if "deadlock detected" in line],
        unexplained=[event["error"] for event in events["failed"] if not event["struck"]],
        refused=refused,
        direct=direct,
        abandoned=abandoned,
        failures=Counter(errors.values()),
        choices=Counter(event["choice"] for event in events["chose"]),
        turns=len(events["asked"]),
        proposals=sum("proposal" in event for event in events["asked"]),
        effects=len(events["applied"]),
    )


def _slot(name):
    """Two records for one wish are a double, even when the model named them differently."""
    return str(name).partition("/")[0]


def _stuck(events, tasks, endings):
    """Conversations with a turn that has not ended, or whose end never reached the client."""
    seen_out = endings.keys() | {event["task"] for event in events["superseded"]}
    unheard = {event["request_id"] for event in events["asked"]} - {task.request_id for task in tasks}
    return unheard | {task.conversation for task in tasks if not task.completed_at or task.id not in seen_out}
