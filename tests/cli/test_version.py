import tomllib
from pathlib import Path

from click.testing import CliRunner

from countersign import cli


def test_the_command_says_the_packages_version():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    result = CliRunner().invoke(cli.program(), ["--version"])
    assert (result.exit_code, result.output) == (0, f"countersign {project['version']}\n")
