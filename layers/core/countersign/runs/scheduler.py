"""The scheduler's tick: a list of stages, none of which can stop another."""

from collections.abc import Callable

from countersign.governance import shadow
from countersign.logs import isolated
from countersign.runs import archive, housekeeping, invocations, kill_switch, queue
from countersign.runs.automations import schedules, triggers

# Stages that create tasks come before "dispatched". Each wraps its items in `logs.isolated`.
STAGES: list[tuple[str, Callable[[], int]]] = [
    ("killed", kill_switch.finish_killed),
    ("scheduled", schedules.fire),
    ("triggered", triggers.fire),
    ("dispatched", queue.dispatch),
    ("closed", housekeeping.close_neglected_tasks),
    ("compared", shadow.compare_due),
    ("erased", shadow.erase_expired),
    ("dropped", housekeeping.drop_leftovers),
    ("measured", housekeeping.measure_uploads),
    ("trimmed", housekeeping.apply_retention),
    ("default_partition_rows", housekeeping.maintain_partitions),
    ("queue_age_seconds", queue.report_age),
    ("archived", archive.store_new),
    ("expired", archive.delete_expired),
    ("verified", archive.verify_due),
]


def tick() -> dict[str, int]:
    """Returns each stage's figure. A stage that failed is left out."""
    done = {}
    for name, stage in STAGES:
        with isolated(name):
            done[name] = stage()
    return done


def nudge() -> None:
    """Start one more worker on the queue now, not at the next tick. Call it once a task's transaction has
    committed: `tx.after_commit(scheduler.nudge)`. A stage of the tick need not."""
    invocations.start_worker()
