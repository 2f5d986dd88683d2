"""Look for a person in every table and stored object. It shares no code with the erasure that it checks."""

import gzip
import io
import re
import zipfile

import psycopg
from psycopg.rows import dict_row

TABLES = """SELECT oid::regclass::text AS name,
        EXISTS (SELECT FROM pg_attribute WHERE attrelid = pg_class.oid AND attname = 'tenant_id') AS has_tenant
    FROM pg_class WHERE relkind IN ('r', 'm')
        AND relnamespace::regnamespace::text NOT IN ('pg_catalog', 'information_schema')"""


def tables(team):
    """Yield each table's name with the workspace's rows, or with all rows if it has no tenant."""
    with psycopg.connect(team.stack.postgres.url(), row_factory=dict_row) as admin:
        for table in admin.execute(TABLES).fetchall():
            own = f"WHERE tenant_id = '{team.id}'" if table["has_tenant"] else ""
            yield table["name"], admin.execute(f"SELECT * FROM {table['name']} {own}").fetchall()


def objects(team):
    """Yield the key and content of each of the workspace's objects, from the dev stack's own folder."""
    folder = team.stack.postgres._data.parent
    for name in (folder / "objects-names").glob("*"):
        if str(team.id) in (key := name.read_text()):
            yield key, (folder / "objects" / name.name).read_bytes()


def readings(value):
    if not isinstance(value, bytes):
        yield str(value)
    elif value.startswith(b"\x1f\x8b"):
        yield from readings(gzip.decompress(value))
    elif value.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(value)) as archive:
            for member in archive.namelist():
                yield from readings(archive.read(member))
    else:
        yield from (value.decode(encoding, "ignore") for encoding in ("utf-8", "utf-16", "cp1256"))


def holds(value, pattern):
    texts = (
        re.sub(r"\\+u([0-9a-f]{4})", lambda code: chr(int(code[1], 16)), text) for text in readings(value)
    )
    return any(re.search(pattern, text, re.IGNORECASE) for text in texts)


def places(team, pattern):
    """The tables and buckets in which the pattern is found."""
    in_tables = {
        re.sub(r"_(\d{4}_\d\d|default)$", "", name)
        for name, rows in tables(team)
        if any(holds(value, pattern) for row in rows for value in row.values())
    }
    return in_tables | {key.partition("/")[0] for key, content in objects(team) if holds(content, pattern)}
