"""A seeded table of accounts, as an object and as the plain table that one would write for it by hand."""

import random
from contextlib import contextmanager
from datetime import date, timedelta

import psycopg

from countersign.agent import registry
from countersign.db import transaction
from countersign.identity.callers import load_caller
from countersign.identity.members import actor_id
from countersign.worker import direct
from countersign.workspace.transfer import files

STAGES = ["Lead", "Qualified", "Proposal", "Won", "Lost"]
WORDS = ["Atlas", "Cedar", "Delta", "Falcon", "Harbor", "Lumen", "Nova", "Oasis", "Palm", "Summit", "Vertex"]
MAX_AMOUNT = 1_000_000

FIELDS = [
    {"name": "Name", "type": "text"},
    {"name": "Stage", "type": "select", "options": STAGES},
    {"name": "Amount", "type": "number"},
    {"name": "Closes", "type": "date"},
    {"name": "Staff", "type": "text"},  # digits, to be converted
]

PLAIN_TABLE = """
    CREATE EXTENSION IF NOT EXISTS pg_trgm;
    DROP TABLE IF EXISTS account;
    CREATE TABLE account (id bigserial PRIMARY KEY, name text, stage text, amount numeric, closes date, staff text);
    CREATE INDEX ON account (name);
    CREATE INDEX ON account (stage, id);
    CREATE INDEX ON account (amount, id);
    CREATE INDEX ON account USING gin (name gin_trgm_ops)"""


def name(number):
    chance = random.Random(number)
    return f"{chance.choice(WORDS)} {''.join(chance.choices('abcdefghijklmnopqrstuvwxyz', k=7))}"


def csv(numbers):
    chance = random.Random(numbers[0])
    lines = [",".join(field["name"] for field in FIELDS)]
    for number in numbers:
        amount, closes = chance.randrange(MAX_AMOUNT), date(2026, 1, 1) + timedelta(chance.randrange(730))
        lines.append(f"{name(number)},{chance.choice(STAGES)},{amount},{closes},{chance.randrange(1, 5000)}")
    return "\n".join(lines).encode()


@contextmanager
def as_admin(tenant_id):
    with transaction(tenant_id) as tx:
        yield tx, load_caller(tx, actor_id(tenant_id, "admin"))


def call_as(tenant_id, user, tool, /, **args):
    with transaction(tenant_id) as tx:
        return direct.call(tx, load_caller(tx, actor_id(tenant_id, user)), registry.find(tool), args)


def call(tenant_id, tool, /, **args):
    """As the application role, with the admin's rights read afresh."""
    with as_admin(tenant_id) as (tx, admin):
        return direct.call(tx, admin, registry.find(tool), args)


def create(tenant_id):
    call(tenant_id, "create_object", name="Accounts", fields=FIELDS)


def upload(tenant_id, content):
    with as_admin(tenant_id) as (tx, admin):
        return str(files.keep(tx, admin, "accounts.csv", content))


def plain_table(stack):
    stack.postgres.create_database("peer")
    connection = psycopg.connect(stack.postgres.url(database="peer"), autocommit=True)
    connection.execute(PLAIN_TABLE)
    return connection


def copy(connection, content):
    sql = "COPY account (name, stage, amount, closes, staff) FROM STDIN (FORMAT csv, HEADER)"
    with connection.cursor().copy(sql) as copying:
        copying.write(content)
