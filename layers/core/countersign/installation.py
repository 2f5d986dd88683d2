"""All that a release needs in the database: the schema, the functions' login and the catalog."""

from countersign.agent import registry, roster
from countersign.db import migrate
from countersign.evaluations import contracts, suites
from countersign.governance import catalog, provisioning, rollbacks


def install(owner_url: str, application_url: str) -> list[str]:
    """Bring the database up to this release, and return the names of the migrations that it applied."""
    skills = [agent.skill for agent in roster.AGENTS.values()]
    with migrate.sole_migrator(owner_url) as owner:
        applied = migrate.apply_migrations(owner)
        migrate.create_application_login(owner, application_url)
        with owner.transaction():
            tools = [tool.version for tool in registry.all_tools().values()]
            catalog.sync_tools(owner, tools)
            rollbacks.sync_recipes(owner, tools, undo=registry.find("undo_change").version)
            for agent in roster.AGENTS.values():
                catalog.sync_toolset(owner, agent.toolset)
                catalog.sync_skill(owner, agent.skill)
            suites.sync(owner, suites.shipped())
        for skill in skills:
            contracts.certify(owner, skill)
        with owner.transaction():
            provisioning.release_tools(owner, tools)
            for skill in skills:
                provisioning.release_skill(owner, skill)
    return applied


def add_operator(owner_url: str, external_id: str) -> None:
    with migrate.sole_migrator(owner_url) as owner:
        owner.execute(
            "INSERT INTO identity.operator (external_id) VALUES (%s) ON CONFLICT DO NOTHING", [external_id]
        )
