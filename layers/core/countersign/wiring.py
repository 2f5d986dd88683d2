"""The features' stages of the scheduler's tick."""

from countersign.automations import schedules, triggers
from countersign.autonomy import shadow
from countersign.deliveries import outbox as deliveries
from countersign.erasure import buckets, workspaces
from countersign.evidence import archive
from countersign.notifications import delivery, outbox
from countersign.reports import schedules as report_schedules
from countersign.reports import sending as report_sending
from countersign.tasks import queue
from countersign.worker import housekeeping, kill_switch
from countersign.worker.scheduler import Stage

# Stages that create tasks come before "dispatched". Each wraps its items in `logs.isolated`.
STAGES: list[Stage] = [
    ("killed", kill_switch.finish_killed),
    ("scheduled", schedules.fire),
    ("triggered", triggers.fire),
    ("dispatched", queue.dispatch),
    ("deliveries_due", deliveries.sweep),
    ("closed", housekeeping.close_neglected_tasks),
    ("compared", shadow.compare_due),
    ("erased", shadow.erase_expired),
    ("dropped", housekeeping.drop_leftovers),
    ("measured", housekeeping.measure_uploads),
    ("trimmed", housekeeping.apply_retention),
    ("default_partition_rows", housekeeping.maintain_partitions),
    ("queue_age_seconds", queue.report_age),
    ("erased_files", buckets.delete_files_left),
    ("archived", archive.store_new),
    ("expired", archive.delete_expired),
    ("verified", archive.verify_due),
    ("old_events_dropped", deliveries.drop_old_events),
    ("old_mail_dropped", outbox.drop_old),
    ("deleted_workspaces", workspaces.delete_requested),
    ("reminded", outbox.queue_reminders),
    ("reports_due", report_schedules.queue_due),
    ("mailed", delivery.send_due),  # these come last, because they wait for SES
    ("reports_mailed", report_sending.send_due),
]
