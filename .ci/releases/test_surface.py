"""A program that was written against a release finds all that it uses."""

import pytest

from . import compare, surface
from .stack import running
from .versions import CURRENT

COMPARISONS = {
    "requests": compare.inputs,
    "responses": compare.outputs,
    "tool arguments": compare.inputs,
    "tool results": compare.outputs,
    "client frames": compare.inputs,
    "server frames": compare.outputs,
    "commands": compare.inputs,
    "settings": compare.inputs,
    "template parameters": compare.inputs,
    "template outputs": compare.data,
    "error codes": compare.data,
    "migrations": compare.data,
}

# Differences that correct a wrong result. docs/how-to/deploy.md tells those who upgrade of each.
CORRECTED = {
    "settings.model_max_tokens: the default was 4096, is None",  # thinking used it up, so it now follows the model
}


@pytest.fixture(scope="module")
def surfaces(release, tmp_path_factory):
    def describe(version):
        with running(version, tmp_path_factory.mktemp("surface") / "data") as users:
            served = surface.served(users["admin"])
        return served | surface.importable(version, release) | surface.written(version)

    return describe(release), describe(CURRENT)


@pytest.mark.parametrize("part", COMPARISONS)
def test_nothing_is_dropped_or_narrowed(surfaces, part):
    old, new = surfaces
    assert old[part]
    breaks = [one for one in compare.each(COMPARISONS[part], old[part], new[part]) if one not in CORRECTED]
    assert not breaks, "\n".join(breaks)


def test_python_names_keep_their_paths_and_signatures(surfaces):
    old, new = surfaces
    assert all(
        any(path.startswith(f"{module}.") for path in old["offered"]) for module in surface.OFFERED_MODULES
    )
    breaks = list(compare.each(compare.signatures, old["offered"], new["python"]))
    assert not breaks, "\n".join(breaks)
