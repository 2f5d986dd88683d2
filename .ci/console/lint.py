"""Check the console's scripts and styles with Biome and tsc: `make lint-js`, or with ARGS=--write to fix their format.

Every file is checked unless exempt.txt names it.
"""

import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
CONSOLE = HERE.parents[1] / "layers/core/countersign/api/console"
PROGRAMS = HERE.parents[1] / ".tools/console/node_modules/.bin"
EXEMPT = {line for line in (HERE / "exempt.txt").read_text().splitlines() if not line.startswith("#")}

# --strict refuses a parameter that has no JSDoc type.
TSC = "--allowJs --checkJs --noEmit --strict --target esnext --module esnext --lib esnext,dom --pretty false"


def checked(*suffixes):
    names = (path.relative_to(CONSOLE).as_posix() for path in CONSOLE.rglob("*") if path.suffix in suffixes)
    return sorted(set(names) - EXEMPT)


def passes_biome(files, options):
    command = [PROGRAMS / "biome", "check", "--error-on-warnings", f"--config-path={HERE}", *options, *files]
    return subprocess.run(command, cwd=CONSOLE).returncode == 0


def passes_tsc(files):
    """tsc also checks every file that these import, so its findings in exempt files are dropped."""
    done = subprocess.run(
        [PROGRAMS / "tsc", *TSC.split(), *files], cwd=CONSOLE, stdout=subprocess.PIPE, text=True
    )
    findings = re.findall(r"^\S.*(?:\n .*)*", done.stdout, re.MULTILINE)
    faults = [finding for finding in findings if finding.partition("(")[0] not in EXEMPT]
    print("\n".join(faults) or f"tsc checked {', '.join(files)}.")
    crashed = done.returncode != 0 and not findings
    return not faults and not crashed


if __name__ == "__main__":
    results = [passes_biome(checked(".js", ".css"), sys.argv[1:]), passes_tsc(checked(".js"))]
    sys.exit(0 if all(results) else 1)
