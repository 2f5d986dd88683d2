from psycopg.conninfo import make_conninfo

from countersign.local.postgres import OWNER
from scripts import schema


def test_schema_sql_is_what_the_migrations_build(stack):
    stack.postgres.create_database("described")
    built = schema.built(make_conninfo(stack.postgres.url(OWNER), dbname="described"))
    assert schema.PATH.read_text("utf-8").splitlines() == built.splitlines(), "Run `make schema`."


def test_a_semicolon_in_a_comment_a_string_or_a_body_ends_no_statement():
    first = "-- it's one; two\nSELECT 'a;''b';"
    second = "\nDO $x$ BEGIN PERFORM $$;$$; END $x$;"
    assert list(schema.statements(first + second)) == [first, second]
