"""asyncpg, on items.sql. All of its values are binary."""

import asyncio
import io
from collections.abc import Awaitable, Callable
from functools import wraps
from uuid import UUID

import asyncpg

from steps import TENANTS, URL, cancelling, step

runner = asyncio.Runner()
db = runner.run(asyncpg.connect(URL))


def awaited(work: Callable[[], Awaitable[object]]) -> None:
    @wraps(work)
    def wait() -> object:
        return runner.get_loop().run_until_complete(work())

    step(wait)


@awaited
async def prepared() -> object:
    keyed = await db.prepare("SELECT * FROM items WHERE tenant = $1 AND feeling = ANY($2) ORDER BY id")
    types = [each.name for each in keyed.get_parameters()], [each.type.name for each in keyed.get_attributes()]
    return types, [await keyed.fetch(t, ["sad", "glad"]) for t in TENANTS]


@awaited
async def reads_of_every_shard() -> object:
    return [
        await db.fetch("SELECT * FROM items WHERE place > $1::spot ORDER BY id LIMIT $2", (20, "sad"), 4),
        await db.fetchrow("SELECT id, place FROM items ORDER BY price DESC"),
        await db.fetchval("SELECT array_agg(i ORDER BY id) FROM items i WHERE feelings && $1", ["glad"]),
        await db.fetch("SELECT usual, max(feeling) FROM items JOIN kinds USING (kind) GROUP BY 1 ORDER BY 1"),
    ]


@awaited
async def batches() -> object:
    insert = "INSERT INTO items (tenant, id, place, feelings, count) VALUES ($1, $2, $3, $4, $5)"
    await db.executemany(insert, [(n % 10, n, (n, "glad"), ["fine"], n) for n in range(100, 400)])
    try:
        await db.executemany(insert, [(t, 500, None, None, 9 - t) for t in TENANTS])
    except asyncpg.CheckViolationError as error:
        return error.sqlstate, await db.fetchrow("SELECT count(*), max(id) FROM items")
    return "no error"


@awaited
async def rows_as_arrays() -> object:
    return [
        await db.execute("INSERT INTO devices SELECT unnest($1::uuid[]), $2", [UUID(int=t) for t in TENANTS], "d"),
        await db.execute("INSERT INTO words SELECT * FROM unnest($1::words[])", [(f"w{t}", t) for t in TENANTS]),
        await db.execute(
            "UPDATE items SET feeling = v.feeling FROM unnest($1::int[], $2::mood[]) v (id, feeling)"
            " WHERE items.id = v.id",
            [1, 2, 3],
            ["sad"] * 3,
        ),
        await db.fetch("UPDATE kinds SET usual = $1 WHERE kind = 'toy' RETURNING kinds", "sad"),
        await db.fetch("UPDATE items SET tenant = tenant + $1 WHERE id = 7 RETURNING place, feelings", 1),
    ]


@awaited
async def copy() -> object:
    records = [(t, 600, (t, "fine"), ["sad", None]) for t in TENANTS]
    users = [(t, f"{t}@example.com", "glad") for t in TENANTS]
    tags = [
        await db.copy_records_to_table("items", records=records, columns=["tenant", "id", "place", "feelings"]),
        await db.copy_records_to_table("users", records=users, columns=["tenant", "email", "feeling"]),
    ]
    out = io.BytesIO()
    await db.copy_from_query("SELECT * FROM items WHERE id = $1 ORDER BY tenant", 600, output=out, format="csv")
    return tags, out.getvalue(), await db.fetch("SELECT tenant, feeling FROM users WHERE email = $1", users[3][1])


@awaited
async def cursors() -> object:
    async with db.transaction(isolation="repeatable_read", readonly=True):
        cursor = await db.cursor("SELECT id, place FROM items WHERE id < $1 ORDER BY id", 20)
        await cursor.forward(3)
        unordered = [row["id"] async for row in db.cursor("SELECT id FROM items", prefetch=7)]
        keyed = await db.cursor("SELECT id FROM items WHERE tenant = $1 ORDER BY id", 1)
        moved = await keyed.forward(2), await keyed.fetchrow(), await keyed.forward(1000)
        return await cursor.fetch(4), sum(unordered), moved


@awaited
async def statements_outlive_ddl() -> object:
    query = "SELECT * FROM words WHERE uses < $1 ORDER BY word"
    before = await db.fetch(query, 2)
    await db.execute("ALTER TABLE words ADD feeling mood DEFAULT 'fine'")
    return before, await db.fetch(query, 2)


@awaited
async def pool_resets_sessions() -> object:
    async with asyncpg.create_pool(URL, min_size=1, max_size=3) as pool:
        await pool.execute("SET TimeZone = 'Asia/Tokyo'; SELECT pg_advisory_lock(1)")
        query = "SELECT max(at)::text FROM items WHERE tenant = $1"
        return await asyncio.gather(*(pool.fetchval(query, t) for t in TENANTS))


@awaited
async def cancel() -> object:
    slow = asyncio.create_task(db.execute("UPDATE items SET name = pg_sleep(600)::text WHERE id > $1", 0))
    try:
        with cancelling(lambda: slow.get_loop().call_soon_threadsafe(slow.cancel)):
            return await slow
    except asyncio.CancelledError:
        return await db.fetchval("SELECT count(*) FROM items WHERE name = ''")
