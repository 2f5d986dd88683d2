"""Open a workspace with all that it needs to run: roles, agents and credits."""

from collections.abc import Iterable

from countersign.db import Tx
from countersign.db.migrate import Owner
from countersign.errors import Conflict
from countersign.governance import credits
from countersign.governance.catalog import SkillVersion, ToolVersion
from countersign.identity import tenants
from countersign.identity.tenants import Status, Tenant, TenantChanges
from countersign.messages import _, listed


def save_workspace(tx: Tx, external_id: str, changes: TenantChanges, status: Status | None = None) -> Tenant:
    """Create the workspace, or update the one that has this external id."""
    if tenants.create(tx, external_id, changes.region or "US"):
        tx.defer("CALL agents.provision()")
        credits.open_account(tx)
    return tenants.update(tx, changes, status)


def release_tools(owner: Owner, tools: Iterable[ToolVersion]) -> None:
    """Make these the versions that every agent calls, whichever its toolsets were published with."""
    owner.execute("CALL agents.release_tools(%s)", [[tool.content_hash for tool in tools]])
    dropped = owner.execute(
        """SELECT DISTINCT tool_code, code FROM agents.agent_catalog_entry_tool
        JOIN agents.tenant_agent_deployment deployment USING (catalog_entry_id)
        JOIN identity.agent_identity agent ON agent.id = deployed_agent_identity_id
        WHERE released_version_id IS NULL AND deployment.status <> 'terminated' ORDER BY 1, 2"""
    )
    needs = [_("{agent} requires {tool}", agent=row["code"], tool=row["tool_code"]) for row in dropped]
    if needs:
        raise Conflict(
            "tool_required",
            _("This release drops a tool that a deployed agent requires: {needs}.", needs=listed(needs)),
        )


def release_skill(owner: Owner, skill: SkillVersion) -> None:
    """Make it the skill that its built-in agent runs, in new workspaces and in those that exist."""
    released = owner.execute(
        """INSERT INTO identity.agent_type_catalog AS type (code, built_in, skill_version_id)
        VALUES (%s, true, agents.skill_version_id(%s))
        ON CONFLICT (code) DO UPDATE SET skill_version_id = excluded.skill_version_id WHERE type.built_in""",
        [skill.code, skill.content_hash],
    )
    if not released.rowcount:
        raise Conflict("code_taken", _("The marketplace already has an agent {agent}.", agent=skill.code))
    owner.execute("CALL agents.provision()")
