"""psycopg 3, on items.sql."""

from datetime import UTC, datetime
from decimal import Decimal
from enum import Enum
from uuid import UUID

import psycopg
from psycopg.types.composite import CompositeInfo, register_composite
from psycopg.types.enum import EnumInfo, register_enum
from psycopg.types.json import Jsonb

from steps import SLOW, TENANTS, URL, cancelling, step

Mood = Enum("Mood", ["sad", "fine", "glad"])
db = psycopg.connect(URL, autocommit=True, prepare_threshold=1)
mood, spot = EnumInfo.fetch(db, "mood"), CompositeInfo.fetch(db, "spot")
assert mood and spot
register_enum(mood, db, Mood)
register_composite(spot, db)


@step
def keyed_reads() -> object:
    query = "SELECT * FROM items WHERE tenant = %s AND feeling = ANY(%b) ORDER BY id"
    return [db.execute(query, (t, list(Mood)), binary=b).fetchall() for b in (False, True) for t in TENANTS]


@step
def reads_of_every_shard() -> object:
    queries = [
        "SELECT * FROM items WHERE feeling > %b ORDER BY place DESC LIMIT 5",
        "SELECT feeling, array_agg(place ORDER BY id), avg(price) FROM items WHERE feeling > %b GROUP BY 1 ORDER BY 1",
        "SELECT (id, feeling, feelings), place FROM items WHERE feeling > %b ORDER BY id LIMIT 3",
    ]
    return [db.execute(query, (Mood.sad,), binary=True).fetchall() for query in queries * 3]


@step
def binary_batch() -> object:
    at = datetime(2024, 5, 6, tzinfo=UTC)
    rows = [
        (t, Mood.glad, [Mood.sad], ["x", None], Decimal("1.5"), Jsonb([t]), b"\0\xff", at, UUID(int=t)) for t in TENANTS
    ]
    cursor = db.cursor(binary=True)
    cursor.executemany(
        "INSERT INTO items (id, tenant, feeling, feelings, tags, price, doc, raw, at, token)"
        " VALUES (100, %b, %b, %b, %b, %b, %b, %b, %b, %b) RETURNING *",
        rows,
        returning=True,
    )
    seen = [cursor.fetchall()]
    while cursor.nextset():
        seen.append(cursor.fetchall())
    return seen


@step
def other_keys() -> object:
    db.cursor().executemany("INSERT INTO devices VALUES (%s, 'd')", [(UUID(int=t),) for t in TENANTS])
    db.cursor().executemany("INSERT INTO words VALUES (%b, 1)", [(f"wörd{t}",) for t in TENANTS])
    return [
        db.execute("SELECT * FROM devices WHERE token = ANY(%b) ORDER BY 1", ([UUID(int=1), UUID(int=7)],)).fetchall(),
        [db.execute("SELECT * FROM words WHERE word = %s", (f"wörd{t}",)).fetchall() for t in TENANTS],
    ]


@step
def failed_pipeline_leaves_nothing() -> object:
    try:
        with db.pipeline():
            for t in [*TENANTS, 0]:
                db.execute("INSERT INTO users (tenant, email) VALUES (%s, %s)", (t + 1, f"{t}@example.com"))
    except psycopg.errors.UniqueViolation as error:
        return error.diag.constraint_name, error.diag.message_detail, db.execute("TABLE users").fetchall()
    return "no error"


@step
def pipeline_with_savepoints() -> object:
    with db.pipeline(), db.transaction():
        db.execute("UPDATE items SET count = count + %s", (1,))
        with db.transaction(force_rollback=True):
            db.execute("DELETE FROM items WHERE id > %s", (5,))
        sums = [db.execute("SELECT sum(count) FROM items WHERE tenant >= %s", (t,)) for t in TENANTS]
    return [cursor.fetchone() for cursor in sums]


@step
def binary_copy() -> object:
    types = ["int8", "int4", "mood", "mood[]", "spot"]
    cursor = db.cursor()
    with cursor.copy("COPY items (tenant, id, feeling, feelings) FROM STDIN (FORMAT binary)") as copy:
        copy.set_types(types[:4])
        for t in TENANTS:
            copy.write_row((t, 200, Mood.fine, [Mood.glad, None]))
    with cursor.copy("COPY items (tenant, id, feeling, feelings, place) TO STDOUT (FORMAT binary)") as copy:
        copy.set_types(types)
        return sorted(copy.rows(), key=lambda row: row[:2])


@step
def abandoned_copy() -> object:
    try:
        with db.cursor().copy("COPY items (tenant, id) FROM STDIN") as copy:
            for t in TENANTS:
                copy.write_row((t, 300))
            raise InterruptedError
    except InterruptedError:
        return db.execute("SELECT count(*) FROM items WHERE id = 300").fetchone()


@step
def server_cursors() -> object:
    with db.transaction(), db.cursor("named", binary=True) as cursor:
        cursor.execute("SELECT id, feelings FROM items WHERE id < %s ORDER BY id", (20,))
        cursor.scroll(2)
        named = cursor.fetchmany(3), cursor.fetchall()
    with db.cursor("held", withhold=True) as cursor:
        held = cursor.execute("SELECT id FROM items WHERE id < %s ORDER BY id", (9,)).fetchall()
    with db.transaction(), db.cursor("both ways", scrollable=True) as cursor:
        cursor.execute("SELECT id FROM items ORDER BY id").fetchmany(5)
        cursor.scroll(-3)
        again = cursor.fetchone()
    return named, held, again, list(db.cursor().stream("SELECT id FROM items ORDER BY id LIMIT %s", (4,)))


@step
def client_side_binding() -> object:
    cursor = psycopg.ClientCursor(db)
    return cursor.execute("SELECT id FROM items WHERE tenant = ANY(%s) AND id > %s ORDER BY 1", ([1, 2], -1)).fetchall()


@step
def notifications() -> object:
    with psycopg.connect(URL, autocommit=True) as listener:
        listener.execute("LISTEN changes")
        with db.transaction():
            db.execute("UPDATE items SET name = 'told'")
            db.execute("SELECT pg_notify('changes', %s)", ("done",))
        return [each.payload for each in listener.notifies(timeout=60, stop_after=1)]


@step
def cancel() -> object:
    try:
        with cancelling(db.cancel_safe):
            return db.execute(SLOW)
    except psycopg.errors.QueryCanceled as error:
        return error.sqlstate, db.execute("SELECT count(*) FROM items").fetchone()
