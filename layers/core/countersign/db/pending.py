"""A result that is asked for now and read later, so that several queries can share one round trip."""

from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")
U = TypeVar("U")


class Pending(Generic[T]):
    """`Tx.later` returns one. Reading it sends whatever the transaction has queued, if that has not gone yet."""

    def __init__(self, read: Callable[[], T]) -> None:
        self._read = read
        self._value: list[T] = []

    def get(self) -> T:
        if not self._value:
            self._value.append(self._read())
        return self._value[0]

    def then(self, convert: Callable[[T], U]) -> "Pending[U]":
        """The same result in another form. `convert` runs when it is first read."""
        return Pending(lambda: convert(self.get()))
