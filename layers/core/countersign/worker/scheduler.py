"""The scheduler's tick: a list of stages, none of which can stop another."""

from collections.abc import Callable

from countersign.automations import schedules, triggers
from countersign.autonomy import shadow
from countersign.evidence import archive
from countersign.logs import isolated
from countersign.tasks import queue
from countersign.worker import housekeeping, kill_switch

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
