"""Write an archive's zip a part at a time, in constant memory."""

import hashlib
import zipfile
from collections.abc import Iterable
from typing import IO, Any

from countersign.archives import limits
from countersign.archives.format import MANIFEST, Checksum, Manifest, Part
from countersign.workspace.concurrency import progress
from countersign.workspace.storage import sizes

CHUNK_BYTES = 1024**2


class Writer:
    def __init__(self, target: zipfile.ZipFile, output: IO[bytes], total_lines: int) -> None:
        self.parts: dict[str, Checksum] = {}
        self._zip, self._output = target, output
        self._total_lines, self._lines, self._bytes = total_lines, 0, 0

    def add_lines(self, part: Part[Any], lines: Iterable[str]) -> None:
        first_line, first_byte = self._lines, self._bytes

        def chunks() -> Iterable[bytes]:
            for batch in sizes.in_batches((f"{line}\n".encode() for line in lines), len, CHUNK_BYTES):
                limits.check_line(max(map(len, batch)))
                yield b"".join(batch)
                self._lines += len(batch)
                progress.report(self._lines, max(self._lines, self._total_lines))

        self.add_bytes(part.name, chunks())
        self.parts[part.name].lines = self._lines - first_line
        if part.held:
            limits.check_held(part.name, self._bytes - first_byte)

    def add_bytes(self, name: str, chunks: Iterable[bytes]) -> None:
        digest = hashlib.sha256()
        with self._zip.open(name, "w") as part:
            for chunk in chunks:
                self._bytes += len(chunk)
                limits.check_unzipped(self._bytes)
                digest.update(chunk)
                part.write(chunk)
                limits.check_archive(self._output.tell())
        self.parts[name] = Checksum(sha256=digest.hexdigest())

    def add_manifest(self, manifest: Manifest) -> None:
        self.add_bytes(MANIFEST, [manifest.model_dump_json(indent=2).encode()])
