"""The scheduler's tick: a list of stages, none of which can stop another. `countersign.wiring` has the list."""

from collections.abc import Callable

from countersign.logs import isolated

Stage = tuple[str, Callable[[], int]]


def tick(stages: list[Stage]) -> dict[str, int]:
    """Returns each stage's figure. A stage that failed is left out."""
    done = {}
    for name, stage in stages:
        with isolated(name):
            done[name] = stage()
    return done
