"""Long work says how large it is and how far it is. Whoever runs it may show that, or move it out of a request."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import astuple, dataclass

from countersign.settings import settings

# What costs about as much as one ordinary record.
RECORD_CELLS = 8
RECORD_BYTES = 250
RECORD_LINKS = 4

LONG_RECORDS = 2000  # about half a second


@dataclass(frozen=True)
class Size:
    """How much a piece of work writes."""

    records: int = 0
    cells: int = 0
    bytes: int = 0
    links: int = 0

    def __add__(self, other: "Size") -> "Size":
        return Size(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    @property
    def is_long(self) -> bool:
        """Whether it is too long for others to wait for."""
        return self._exceeds(LONG_RECORDS) or self.needs_a_job

    @property
    def needs_a_job(self) -> bool:
        return self._exceeds(settings().max_request_records)

    def _exceeds(self, records: int) -> bool:
        """Return whether it costs more than so many ordinary records. A single record never does, however full."""
        content = 0 if self.records == 1 else max(self.cells / RECORD_CELLS, self.bytes / RECORD_BYTES)
        return max(self.records, content, self.links / RECORD_LINKS) > records


Watcher = Callable[[int, int], None]
Sizer = Callable[[Size], None]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)
_sizers: ContextVar[tuple[Sizer, ...]] = ContextVar("sizers", default=())


def expect(size: Size) -> None:
    """Tell those who are listening that the work is at least this large. Call it as early as that is known."""
    for sizer in _sizers.get():
        sizer(size)


def report(done: int, total: int) -> None:
    """Report progress in records. Call it with 0 before the work starts, and again after each batch."""
    expect(Size(total))
    if watcher := _watcher.get():
        watcher(done, total)


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Send the progress of the work in this block to the watcher."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


@contextmanager
def sizing(sizer: Sizer) -> Iterator[None]:
    """Send the size of the work in this block to the sizer, after the sizers of enclosing blocks."""
    token = _sizers.set((*_sizers.get(), sizer))
    try:
        yield
    finally:
        _sizers.reset(token)
