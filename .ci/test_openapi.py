"""Schemathesis sends each REST operation valid and invalid requests. None may end in a 5xx."""

import json
import os
import re
import subprocess
import sys
import threading
from copy import deepcopy
from pathlib import Path

import pytest

from countersign.api.rest import app
from tests.support.dev_process import DevProcess

CI = Path(__file__).parent
SCHEMATHESIS = CI.parent / ".tools/schemathesis/bin/schemathesis"
SEED = os.environ.get("FUZZ_SEED", "1")
EXAMPLES = os.environ.get("FUZZ_EXAMPLES", "15")

# Random text names nothing in the demo workspace, so a request would never get past looking it up.
KNOWN = {"object": ["Deals"], "field": ["Amount", "Stage"], "record": ["#1"]}


@pytest.fixture
def dev(tmp_path):
    """Its log, which has the stack of each 5xx, goes to the test's output."""
    with DevProcess(tmp_path / "dev") as running:
        log = threading.Thread(target=sys.stdout.writelines, args=[running.process.stdout])
        log.start()
        yield running
        running.process.terminate()
        log.join()


def fuzz(person, spec, paths, folder):
    assert paths
    for part in spec["components"]["schemas"].values():
        for name in KNOWN.keys() & part.get("properties", {}).keys():
            part["properties"][name] = {"enum": KNOWN[name]}
    (folder / "openapi.json").write_text(json.dumps({**spec, "paths": paths}))
    command = [
        *(SCHEMATHESIS, "--config-file", CI / "schemathesis.toml", "run", "openapi.json"),
        *("--url", person.http_url, "--header", f"Authorization: Bearer {person.token}"),
        *("--checks", "not_a_server_error", "--phases", "coverage,fuzzing"),
        *("--seed", SEED, "--max-examples", EXAMPLES),
    ]
    assert subprocess.run(command, cwd=folder).returncode == 0


def is_one_tool(path):
    return re.fullmatch(r"/tools/\w+", path)


def open_to(person, paths):
    """Less the operations that turn this person away before they read the request."""
    kept = {}
    for path, operations in paths.items():
        for method, operation in operations.items():
            status = person.request(method, re.sub(r"{\w+}", "x", path)).status_code
            assert status < 500, (method, path)
            if status not in (401, 403):
                kept.setdefault(path, {})[method] = operation
    return kept


@pytest.mark.parametrize("user", ["admin", "operator"])
def test_routes(dev, user, tmp_path):
    person = dev.person(user)
    spec = deepcopy(app().openapi())
    paths = open_to(person, {path: found for path, found in spec["paths"].items() if not is_one_tool(path)})
    paths.get("/webhooks", {}).pop(
        "post", None
    )  # the stack would go on to call the addresses that were made up
    # A stop, or a change to the fuzzer's own rights, would leave the other routes only refusing.
    stops = {"/kill-switch": paths.pop("/kill-switch")}
    rights = {path: paths.pop(path) for path in list(paths) if path.startswith(("/members", "/roles"))}
    fuzz(person, spec, paths, tmp_path)
    fuzz(person, spec, stops, tmp_path)
    locked_out = open_to(person, paths) != paths
    assert not locked_out
    if user == "admin":
        fuzz(person, spec, rights, tmp_path)


def test_tools(dev, tmp_path):
    """Each tool's own operation. A preview is the write, rolled back, so Deals is still there for the next tool."""
    spec = deepcopy(app().openapi())
    paths = {path: operations for path, operations in spec["paths"].items() if is_one_tool(path)}
    for operations in paths.values():
        operations["post"]["parameters"] = [
            {"name": "dry_run", "in": "query", "required": True, "schema": {"const": True}}
        ]
    fuzz(dev.person("admin"), spec, paths, tmp_path)
