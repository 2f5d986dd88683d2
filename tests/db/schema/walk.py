"""Give one workspace a row in every table, then try each statement on it from a workspace that has none."""

import re
from contextlib import suppress
from uuid import uuid4

import psycopg
from psycopg.errors import InsufficientPrivilege

# These hold no workspace's rows, and the application may at most read them. Any other relation must isolate.
SHARED = re.compile(
    r"""agents\.( (tool|toolset|skill)_(definition|version\w*) | agent_catalog_entry\w* | workload_class )
    | ai\.( model_version | prompt_version | routing_policy )
    | identity\.( permission | operator | agent_type_catalog )
    | platform\.( migration | module_catalog | orchestration | polymorphic_target_registry )
    | langgraph\.checkpoint_migrations""",
    re.VERBOSE,
)

RELATIONS = """SELECT oid::regclass::text AS name, relkind IN ('v', 'm') AS is_view,
        relrowsecurity AND relforcerowsecurity AS forced, pg_get_expr(relpartbound, oid) AS bounds,
        has_any_column_privilege('authenticated', oid, 'SELECT') AS readable,
        has_any_column_privilege('authenticated', oid, 'INSERT, UPDATE')
            OR has_table_privilege('authenticated', oid, 'DELETE, TRUNCATE') AS writable
    FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'f')
        AND relnamespace::regnamespace::text NOT IN ('pg_catalog', 'information_schema') ORDER BY is_view, oid"""

COLUMNS = """SELECT attname AS name, atttypid::regtype::text AS type, attnotnull AND NOT atthasdef AS required,
        has_column_privilege('authenticated', attrelid, attnum, 'UPDATE') AS updatable,
        (SELECT min(substring(pg_get_constraintdef(oid) FROM '''(\\w+)''::text')) FROM pg_constraint
         WHERE conrelid = attrelid AND conkey = ARRAY[attnum]) AS allowed
    FROM pg_attribute WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped
        AND attidentity = '' AND attgenerated = '' ORDER BY attnum"""

SAMPLES = {
    "date": "infinity",
    "timestamp with time zone": "infinity",
    "json": "{}",
    "jsonb": "{}",
    "text[]": "{}",
    "uuid[]": "{}",
}


def sample(relation, columns, tenant):
    """Every id in it is the workspace's own, so rows join in views and can be told apart in any relation."""
    row = {}
    for column in columns:
        if column["type"] == "uuid" and (column["required"] or column["name"] in ("id", "tenant_id")):
            row[column["name"]] = tenant
        elif column["required"]:
            row[column["name"]] = column["allowed"] or SAMPLES.get(column["type"], "1")
    if relation["bounds"]:
        row["created_at"] = next(iter(re.findall("'(.+?)'", relation["bounds"])), "2001-01-01")
    kill_scope = {"scope_type": "tenant", "scope_ref": tenant}
    return row | {
        "agents.kill_switch_event": kill_scope,
        "agents.kill_switch_scope_state": kill_scope,
        "agents.skill_certification": {"agent_identity_id": tenant},
        "agents.agent_schedule": {"task_template": '{"target_object_id": null}'},
    }.get(relation["name"], {})


def faults(scene):
    """Triggers and foreign keys are off, so that nothing but privileges and row security can refuse."""
    admin, stranger = scene.connection, scene.of(uuid4())
    admin.execute("RESET ROLE; SET LOCAL session_replication_role = replica")
    for relation in admin.execute(RELATIONS).fetchall():
        name = relation["name"]
        if SHARED.fullmatch(name):
            yield from [f"{name}: write"] * relation["writable"]
            continue
        admin.execute("RESET ROLE")
        columns = admin.execute(COLUMNS, [name]).fetchall()
        row = sample(relation, columns, scene.tenant)
        quoted = ", ".join(f'"{column}"' for column in row)
        insert = f"INSERT INTO {name} ({quoted}) VALUES ({', '.join(['%s'] * len(row))})"
        if not relation["is_view"]:
            with suppress(psycopg.IntegrityError), admin.transaction():
                admin.execute(insert, list(row.values()))
        its_rows = f"SELECT FROM {name} its WHERE strpos(its::text, '{scene.tenant}') > 0"
        if not admin.execute(its_rows).rowcount or relation["readable"] != reaches(scene, its_rows):
            yield f"{name}: not filled"
        if (
            not relation["is_view"]
            and not relation["forced"]
            and (relation["readable"] or relation["writable"])
        ):
            yield f"{name}: not forced"

        column = max(columns, key=lambda column: column["updatable"])["name"]
        attempts = {"read": (stranger, its_rows)}
        if relation["writable"] or not relation["is_view"]:
            attempts |= {
                "update": (stranger, f'UPDATE {name} SET "{column}" = NULL'),
                "delete": (stranger, f"DELETE FROM {name}"),
                "insert": (stranger, insert, *row.values()),
            }
            if "tenant_id" in row:
                attempts["give away"] = (scene, f"UPDATE {name} SET tenant_id = %s", stranger.tenant)
        yield from (f"{name}: {verb}" for verb, attempt in attempts.items() if reaches(*attempt))


def reaches(scene, statement, *params):
    try:
        with scene.connection.transaction(force_rollback=True):
            return scene.run(statement, *params).rowcount > 0
    except InsufficientPrivilege:
        return False
    except psycopg.IntegrityError:
        return True  # constraints are checked after row security has let the row through
