"""The runner of each kind of task. It is apart from `wiring`, so that a run loads none of the tick's features."""

from countersign.tasks import Job
from countersign.worker import held_calls, jobs, runner, turns


def register() -> None:
    runner.RUNNERS.update(
        chat=turns.run,
        background=turns.run,
        job=jobs.run,
        held_call=held_calls.run,
        evaluation=_evaluate,
        archive=_archive,
        erasure=_erase,
    )


def _erase(job: Job, attempt: runner.Attempt) -> None:
    from countersign.erasure import jobs as erasure_jobs  # seldom needed

    erasure_jobs.run(job, attempt)


def _archive(job: Job, attempt: runner.Attempt) -> None:
    from countersign.archives import jobs as archive_jobs  # seldom needed

    archive_jobs.run(job)


def _evaluate(job: Job, attempt: runner.Attempt) -> None:
    from countersign.evaluations import conductor  # seldom needed, and slow to import

    conductor.conduct(job, attempt)
