"""The releases, each installed from git history, and the working tree. Run, it names the releases that git lacks."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

RELEASES = {
    "release-1": "5683b37",
}

ROOT = Path(__file__).parents[2]

# Settings are environment variables, so a developer's own are left out.
INHERITED = ("PATH", "HOME", "LANG", "TMPDIR", "XDG_", "CONDA_", "SSL_", "HTTP_", "HTTPS_", "NO_PROXY")


@dataclass(frozen=True)
class Version:
    source: Path
    programs: Path  # the bin folder of its environment
    import_path: tuple[Path, ...] = ()

    def environment(self, **settings):
        return {
            **{name: value for name, value in os.environ.items() if name.upper().startswith(INHERITED)},
            "PYTHONPATH": os.pathsep.join(map(str, self.import_path)),
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ACCESS_KEY_ID": "testing",
            "AWS_SECRET_ACCESS_KEY": "testing",
            **settings,
        }


CURRENT = Version(ROOT, Path(sys.executable).parent, (ROOT / "layers/core",))


def install(commit):
    """Give the release an environment with its own pins, once."""
    folder = ROOT / ".tools/releases" / commit
    release, ready = Version(folder / "source", folder / "venv/bin"), folder / "ready"
    if not ready.exists():
        archive = _archive(commit)
        shutil.rmtree(folder, ignore_errors=True)
        release.source.mkdir(parents=True)
        subprocess.run(["tar", "-x", "-C", release.source], input=archive, check=True)
        subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
        pip = [release.programs / "pip", "install", "-q", "--disable-pip-version-check"]
        subprocess.run([*pip, "-r", release.source / "requirements-dev.txt"], check=True)
        subprocess.run([*pip, "--no-deps", release.source], check=True)
        ready.touch()
    return release


def _archive(commit):
    done = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True)
    if done.returncode:
        pytest.fail(
            f"The released commit {commit} cannot be read from git history. In a shallow clone, run "
            f"`git fetch --unshallow`. Git said: {done.stderr.decode().strip()}",
            pytrace=False,
        )
    return done.stdout


def _in_history(commit):
    return subprocess.run(["git", "cat-file", "-e", commit], cwd=ROOT, capture_output=True).returncode == 0


if __name__ == "__main__":
    print(*(name for name, commit in RELEASES.items() if not _in_history(commit)))
