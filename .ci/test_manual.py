"""The manual's shell examples that are marked `demo` run as typed, against a fresh dev stack."""

import re
import subprocess

import pytest

from tests.support.dev_process import DevProcess, clean_environment
from tests.support.manual import ROOT, examples

STRICT = 'set -euo pipefail; curl() { command curl --silent --fail-with-body --noproxy "*" "$@"; }\n'


@pytest.mark.parametrize("example", [one for one in examples("sh") if one.mark == "demo"], ids=str)
def test_commands_work_as_typed(example, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "companies.csv").write_text("Name,City\nAtlas,Jeddah\n")
    script = re.sub(r"^countersign dev\b.*", "", example.text, flags=re.MULTILINE)
    script = re.sub(r"^(.*?) +# refused\b.*", r"if \1; then exit 1; fi", script, flags=re.MULTILINE)
    with DevProcess(tmp_path / ".countersign") as dev:
        admin = dev.person("admin")
        environment = clean_environment(URL=admin.http_url, TOKEN=admin.token)
        done = subprocess.run(
            ["bash", "-xc", STRICT + script], cwd=tmp_path, env=environment, stdin=subprocess.DEVNULL
        )
    assert done.returncode == 0
