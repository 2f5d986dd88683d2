"""Find PostgreSQL's programs on this machine, or install conda-forge's."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from countersign.local import conda_forge

OLDEST_MAJOR = 15
INSTALLED_MAJOR = 17


def running_as_root() -> bool:
    return os.geteuid() == 0


def find(major: int | None = None) -> Path:
    """Find the folder of the programs. `major` is the version that an existing data folder needs."""
    for folder in _candidates():
        found = _major_version(folder)
        if found == major or (major is None and found >= OLDEST_MAJOR):
            return folder
    return conda_forge.install("postgresql", str(major or INSTALLED_MAJOR)) / "bin"


def _candidates() -> list[Path]:
    on_path = shutil.which("initdb")
    packaged = [*Path("/usr/lib/postgresql").glob("*/bin"), *Path("/usr").glob("pgsql-*/bin")]
    return [*([Path(on_path).resolve().parent] if on_path else []), *sorted(packaged, reverse=True)]


def _major_version(folder: Path) -> int:
    if not all((folder / program).exists() for program in ("postgres", "initdb", "pg_ctl")):
        return 0
    answer = subprocess.run([folder / "postgres", "--version"], capture_output=True, text=True, check=False)
    version = re.search(r"\d+", answer.stdout)
    return int(version[0]) if version else 0
