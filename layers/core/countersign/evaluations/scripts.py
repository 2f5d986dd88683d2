"""SQL scripts that `migrate` runs as the schema's owner."""

from typing import Any

from countersign.db.migrate import Owner


def run_script(owner: Owner, script: str, params: dict[str, Any]) -> None:
    """Run each statement by itself, because PostgreSQL binds parameters to one statement at a time."""
    for statement in script.split(";"):
        owner.execute(statement.encode(), params)
