"""How large an archive may be. An export keeps to the same limits, so that it never makes one that is refused."""

from countersign.messages import _
from countersign.workspace.limits import check_limit

MAX_ARCHIVE_BYTES = 250 * 1024**2  # it passes through Lambda's /tmp, which holds 512 MB
MAX_UNZIPPED_BYTES = 2000 * 1024**2
MAX_LINE_BYTES = 8 * 1024**2  # the history can hold a full record twice in one line
MAX_HELD_BYTES = 32 * 1024**2  # of a part that a restore keeps in memory
MAX_FILES = 20_000
MAX_DIRECTORY_BYTES = 200 * MAX_FILES  # of the zip's list of its parts


def check_archive(size: int) -> None:
    check_limit(size, MAX_ARCHIVE_BYTES, _("bytes in an archive"))


def check_unzipped(size: int) -> None:
    check_limit(size, MAX_UNZIPPED_BYTES, _("bytes in an unzipped archive"))


def check_line(size: int) -> None:
    check_limit(size, MAX_LINE_BYTES, _("bytes in a line of an archive"))


def check_held(part: str, size: int) -> None:
    check_limit(size, MAX_HELD_BYTES, _("bytes in {part}", part=part))


def check_files(count: int) -> None:
    check_limit(count, MAX_FILES, _("files in an archive"))


def check_directory(size: int) -> None:
    check_limit(size, MAX_DIRECTORY_BYTES, _("bytes in an archive's list of parts"))
