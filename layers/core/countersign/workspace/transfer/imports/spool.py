"""Batches that are kept compressed between the passes of an import."""

import pickle
import zlib
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

T = TypeVar("T")


class Spool(Generic[T]):
    def __init__(self, keep_alive: Callable[[], None]) -> None:
        self._keep_alive = keep_alive
        self._packed: list[bytes] = []

    def append(self, batch: T) -> None:
        self._packed.append(zlib.compress(pickle.dumps(batch), 1))

    def __iter__(self) -> Iterator[T]:
        for packed in self._packed:
            self._keep_alive()
            yield pickle.loads(zlib.decompress(packed))
