"""Rows for the tests of the schema. Statements run as the application role, unless they go through `owner`."""

import copy
from contextlib import contextmanager
from uuid import uuid4

import psycopg
import pytest

from countersign.local.postgres import APPLICATION, OWNER


@contextmanager
def refused(code):
    with pytest.raises(psycopg.Error) as raised:
        yield
    assert raised.value.diag.constraint_name == code, raised.value


class Scene:
    def __init__(self, connection, tenant, role=APPLICATION):
        self.connection, self.tenant, self.role = connection, tenant, role
        connection.execute("SELECT")  # begins the transaction, so that each block below is a savepoint

    @property
    def owner(self):
        return Scene(self.connection, self.tenant, OWNER)

    def of(self, tenant):
        other = copy.copy(self)
        other.tenant = tenant
        return other

    def run(self, query, *params):
        with self.connection.transaction():
            self.connection.execute(
                f"SET LOCAL ROLE {self.role}; SET LOCAL app.current_tenant_id = '{self.tenant}'"
            )
            return self.connection.execute(query, params or None)

    def value(self, query, *params):
        [value] = self.run(query, *params).fetchone().values()
        return value

    def add(self, table, /, **row):
        columns, marks = ", ".join(f'"{column}"' for column in row), ", ".join(["%s"] * len(row))
        values = f"({columns}) VALUES ({marks})" if row else "DEFAULT VALUES"
        return self.run(f"INSERT INTO {table} {values} RETURNING *", *row.values()).fetchone()

    def agent(self, code="units"):
        return self.value("SELECT id FROM identity.agent_identity WHERE code = %s", code)

    def skill(self):
        return self.value("SELECT skill_version_id FROM identity.agent_type_catalog WHERE code = 'units'")

    def toolset(self):
        query = "SELECT toolset_version_id FROM agents.skill_version_toolset WHERE skill_version_id = %s"
        return self.value(query, self.skill())

    def task(self, **row):
        return self.add(
            "agents.agent_task",
            agent_identity_id=self.agent(),
            goal_description="",
            module_id=self.value("SELECT id FROM platform.module_catalog WHERE code = 'workspace'"),
            autonomy_mode="needs_approval",
            **row,
        )

    def execution(self, **row):
        return self.add("ai.agent_execution", agent_identity_id=self.agent(), **row)

    def snapshot(self, **row):
        return self.add(
            "agents.decision_context_snapshot",
            context_schema_version="1",
            content_hash="",
            business_effective_time="now",
            knowledge_cutoff_time="now",
            **row,
        )

    def decision(self, execution):
        context = link("decision_context_snapshot", self.snapshot())
        return self.add("agents.agent_decision", **link("agent_execution", execution), **context)

    def action(self, execution, decision):
        return self.add(
            "agents.agent_action",
            **link("agent_execution", execution),
            **link("agent_decision", decision),
            source_module_id=self.value("SELECT id FROM platform.module_catalog WHERE code = 'workspace'"),
            source_type="change",
            source_ref=uuid4(),
            action_type="create_record",
        )

    def manifest(self, **row):
        policy = self.add(
            "agents.evidence_retention_policy", min_retention_days=1, applies_to="decision_context"
        )
        return self.add(
            "agents.decision_context_manifest",
            **link("decision_context_snapshot", self.snapshot()),
            **dict.fromkeys(["manifest_hash", "storage_reference", "storage_bucket", "schema_version"], ""),
            item_count=0,
            retention_policy_id=policy["id"],
            **row,
        )

    def retire(self, table, version):
        dated = ", retired_at = now()" if table.startswith("agents.") else ""
        self.owner.run(f"UPDATE {table} SET status = 'retired'{dated} WHERE id = %s", version)


def link(name, row):
    return {f"{name}_id": row["id"], f"{name}_created_at": row["created_at"]}
