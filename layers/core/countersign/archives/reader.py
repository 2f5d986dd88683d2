"""Read an archive's zip as untrusted input: nothing is unzipped past its limit, or parsed before its checksum holds."""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar, cast

from pydantic import BaseModel

from countersign.archives import faults, limits
from countersign.archives.faults import Fault
from countersign.archives.format import FORMAT, MANIFEST, PARTS, L, Manifest, Part
from countersign.errors import Invalid
from countersign.messages import _
from countersign.text import shorten
from countersign.workspace.concurrency import progress
from countersign.workspace.storage import BATCH, sizes

T = TypeVar("T")

_BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # the others unzip a whole read at once
_UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, OverflowError, RuntimeError, ValueError)


class _Version(BaseModel):
    format: int


class _Source(io.FileIO):
    """`ZipFile` reads its whole list of parts as it opens, and then takes ten times that in memory."""

    opening = True

    def read(self, size: int | None = -1, /) -> bytes:
        if self.opening:
            limits.check_directory(size or 0)
        return super().read(size)


class Reader:
    def __init__(self, source: zipfile.ZipFile) -> None:
        self._zip = source
        self._check_sizes()
        self.manifest = self._read_manifest()
        self._check_parts()
        self._lines, self._total_lines = 0, sum(part.lines for part in self.manifest.parts.values())

    def batches(self, part: Part[L], convert: Callable[[L], T]) -> Iterator[list[T]]:
        """Yield what `convert` makes of each line, a batch at a time. A fault in it is blamed on that line."""
        least = sizes.BATCH_BYTES // BATCH  # so that short lines fill a batch too
        number = 0
        with self.open(part.name) as source:
            lines = enumerate(iter(partial(source.readline, limits.MAX_LINE_BYTES + 1), b""), 1)
            for batch in sizes.in_batches(lines, lambda line: max(len(line[1]), least)):
                converted = []
                for number, line in batch:
                    limits.check_line(len(line))
                    with faults.within(part.name, number):
                        converted.append(convert(part.line.model_validate_json(line, extra="forbid")))
                yield converted
                self._lines += len(batch)
                progress.report(self._lines, max(self._lines, self._total_lines))
        if number != self.manifest.parts[part.name].lines:
            raise faults.refusal(Fault(_("the manifest gives another number of lines")), part.name)

    def read(self, part: Part[L], convert: Callable[[L], T]) -> list[T]:
        """Like `batches`, for the whole of a part that is small enough to hold."""
        assert part.held
        return [converted for batch in self.batches(part, convert) for converted in batch]

    def open(self, name: str) -> io.BufferedReader:
        return io.BufferedReader(cast(io.RawIOBase, self._zip.open(name)))

    def _check_sizes(self) -> None:
        """The sizes are only what the zip claims, but `zipfile` unzips no more than that."""
        entries = self._zip.infolist()
        if any(entry.compress_type not in _BOUNDED_METHODS for entry in entries):
            raise faults.damaged()
        limits.check_unzipped(sum(entry.file_size for entry in entries))
        held = {MANIFEST, *(part.name for part in PARTS if part.held)}
        for entry in entries:
            if entry.filename in held:
                limits.check_held(entry.filename, entry.file_size)

    def _read_manifest(self) -> Manifest:
        if MANIFEST not in self._zip.namelist():
            raise faults.damaged()
        with _unzipping(), self.open(MANIFEST) as source:
            content = source.read(limits.MAX_HELD_BYTES)
        with faults.within(MANIFEST):
            if (version := _Version.model_validate_json(content).format) > FORMAT:
                message = _(
                    "The archive is in format {given}, and this release reads up to format {known}. Upgrade first.",
                    given=version,
                    known=FORMAT,
                )
                raise Invalid("archive_too_new", message, format=version)
            return Manifest.model_validate_json(content, extra="forbid")

    def _check_parts(self) -> None:
        present = {entry.filename for entry in self._zip.infolist() if not entry.is_dir()} - {MANIFEST}
        for name in sorted({*present, *self.manifest.parts, *(part.name for part in PARTS)}):
            with faults.within(shorten(name, 80)):
                if name not in present:
                    raise Fault(_("this part is missing"))
                if name not in self.manifest.parts:
                    raise Fault(_("the manifest does not list this part"))
                if not (name.startswith("files/") or any(part.name == name for part in PARTS)):
                    raise faults.unknown_to_this_release(name)
                if self._digest(name) != self.manifest.parts[name].sha256:
                    raise Fault(_("it was changed after the export, so its checksum differs"))

    def _digest(self, name: str) -> str:
        with _unzipping(), self.open(name) as source:
            return hashlib.file_digest(source, "sha256").hexdigest()


@contextmanager
def opened(path: Path) -> Iterator[Reader]:
    with _Source(path) as source:
        with _unzipping():
            archive = zipfile.ZipFile(source)
        source.opening = False
        with archive:
            yield Reader(archive)


@contextmanager
def _unzipping() -> Iterator[None]:
    try:
        yield
    except _UNREADABLE:
        raise faults.damaged() from None
