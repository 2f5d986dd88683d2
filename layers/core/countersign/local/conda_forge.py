"""Install a program from conda-forge into the cache folder, once."""

import asyncio
import os
import sys
from pathlib import Path

import platformdirs
from filelock import FileLock


def install(name: str, version: str) -> Path:
    """Install the program unless it is there, and return its prefix. `version` may leave out its last parts."""
    # Root's own cache is closed to the user that a server runs as.
    cache = (platformdirs.site_cache_path if os.geteuid() == 0 else platformdirs.user_cache_path)(
        "countersign"
    )
    prefix = cache / f"{name}-{version}"
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(cache / "install.lock"):
        if not (prefix / ".complete").exists():
            print(f"Installing {name} {version} from conda-forge into {prefix}", file=sys.stderr)
            asyncio.run(_download(f"{name} {version}.*", prefix, cache / "packages"))
            (prefix / ".complete").touch()
    return prefix


async def _download(spec: str, prefix: Path, packages: Path) -> None:
    import rattler

    records = await rattler.solve(["conda-forge"], [spec], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(
        records, prefix, cache_dir=packages, execute_link_scripts=False, show_progress=False
    )
