"""SQLAlchemy's ORM and reflection, and Alembic's operations and comparison."""

import enum
from uuid import UUID

import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy.dialects import postgresql
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, joinedload, mapped_column, relationship, selectinload

from steps import TENANTS, URL, cancelling, step


class Mood(enum.Enum):
    sad = 1
    glad = 2


class Base(DeclarativeBase):
    pass


class User(Base):
    __tablename__ = "users"
    id: Mapped[int] = mapped_column(primary_key=True)
    tenant: Mapped[int]
    email: Mapped[str] = mapped_column(unique=True)
    feeling: Mapped[Mood]
    items: Mapped[list["Item"]] = relationship(cascade="all, delete-orphan", order_by="Item.price")


class Item(Base):
    __tablename__ = "items"
    id: Mapped[int] = mapped_column(sa.BigInteger, sa.Identity(), primary_key=True)
    tenant: Mapped[int]
    user_id: Mapped[int] = mapped_column(sa.ForeignKey("users.id"), index=True)
    price: Mapped[int]
    tags: Mapped[list[str]] = mapped_column(postgresql.ARRAY(sa.Text))
    doc: Mapped[dict[str, int]] = mapped_column(postgresql.JSONB, default=dict)
    feelings: Mapped[list[Mood] | None] = mapped_column(postgresql.ARRAY(sa.Enum(Mood)))
    raw: Mapped[bytes | None]
    token: Mapped[UUID | None]


engine = sa.create_engine(
    URL.replace("postgresql:", "postgresql+psycopg:"), pool_pre_ping=True, connect_args={"prepare_threshold": 1}
)
session = Session(engine)
with engine.begin() as setup:
    Base.metadata.create_all(setup)
    setup.execute(sa.select(sa.func.create_distributed_table("users", "tenant")))
    setup.execute(sa.text("SELECT create_distributed_table('items', 'tenant', colocate_with => 'users')"))


@step
def unit_of_work() -> object:
    with session.begin():
        for t in TENANTS:
            items = [Item(tenant=t, price=t * 10 + n, tags=[f"t{n}"], doc={"n": n}) for n in range(3)]
            session.add(User(tenant=t, email=f"{t}@example.com", feeling=Mood(t % 2 + 1), items=items))
    with session.begin():
        return session.execute(sa.select(User.email, Item.price).join(User.items).order_by(Item.price)).all()


@step
def eager_loading() -> object:
    seen = []
    for option in (joinedload(User.items), selectinload(User.items)):
        with Session(engine) as fresh:
            users = fresh.scalars(sa.select(User).options(option).order_by(User.email).offset(2).limit(3)).unique()
            seen.append([(user.email, user.feeling, [item.tags for item in user.items]) for user in users])
    return seen


@step
def updates_and_deletes() -> object:
    with session.begin():
        for item in session.scalars(sa.select(Item).where(Item.tags.contains(["t1"])).with_for_update()):
            item.price += 1000
        session.delete(session.scalars(sa.select(User).filter_by(email="3@example.com")).one())
        rich = sa.select(Item.user_id).where(Item.price > 1050)
        session.execute(sa.update(User).where(User.id.in_(rich)).values(feeling=Mood.glad))
        totals = sa.select(User.feeling, sa.func.sum(Item.price)).join(User.items).group_by(User.feeling)
        return session.execute(totals.order_by(User.feeling)).all()


@step
def upsert_and_duplicate() -> object:
    with session.begin():
        insert = postgresql.insert(User).values(tenant=4, email="4@example.com", feeling=Mood.glad)
        upsert = insert.on_conflict_do_update(index_elements=["email"], set_={"feeling": insert.excluded.feeling})
        feeling = session.scalar(upsert.returning(User.feeling))
        try:
            with session.begin_nested():
                session.add(User(tenant=5, email="4@example.com", feeling=Mood.sad))
        except sa.exc.IntegrityError as error:
            return feeling, str(error.orig), session.query(User).count()
    return "no error"


def owners() -> list[tuple[int, int]]:
    return list(session.execute(sa.select(User.id, User.tenant).order_by(User.email)))


@step
def insert_many_values() -> object:
    with session.begin():
        rows = [
            {"user_id": id_, "tenant": t, "price": 2000 + t, "tags": [], "feelings": [Mood.glad], "raw": bytes([0, t])}
            for id_, t in owners()
        ]
        insert = sa.insert(Item).returning(Item, sort_by_parameter_order=True)
        items = session.scalars(insert, rows, execution_options={"insertmanyvalues_page_size": 4}).all()
        session.execute(sa.update(Item), [{"id": item.id, "token": UUID(int=item.price)} for item in items])
        return [(item.tenant, item.feelings, item.raw, item.token) for item in items]


@step
def prepared() -> object:
    query = sa.select(Item.price, Item.feelings, Item.raw, Item.token).order_by(Item.price)
    with session.begin():
        return [
            session.execute(query.where(key, Item.feelings.overlap([Mood.glad]), Item.raw > b"\0")).all()
            for t in TENANTS
            for key in (Item.tenant == t, Item.token.in_([UUID(int=2000 + t), UUID(int=2001 + t)]))
        ]


@step
def copy() -> object:
    with session.begin():
        parents = owners()
        cursor = session.connection().connection.cursor()
        with cursor.copy("COPY items (user_id, tenant, price, tags, doc, feelings) FROM STDIN") as rows:
            for id_, t in parents:
                rows.write_row((id_, t, 3000 + t, ["é"], "{}", "{sad}"))
        copied = sa.delete(Item).where(sa.any_(Item.feelings) == Mood.sad).returning(Item.price, Item.tags)
        return sorted(session.execute(copied))


@step
def changed_tenant() -> object:
    with session.begin():
        user = User(tenant=0, email="mover@example.com", feeling=Mood.sad)
        session.add(user)
        item = session.scalars(sa.select(Item).filter_by(price=2000)).one()
        for t in TENANTS:
            user.tenant = t
            session.flush()
        item.tenant, item.user_id = user.tenant, user.id
    with session.begin():
        return user.tenant, [(each.tenant, each.feelings, each.token) for each in user.items]


@step
def upsert_of_many() -> object:
    insert = postgresql.insert(User)
    changes = {"tenant": insert.excluded.tenant, "feeling": insert.excluded.feeling}
    upsert = insert.on_conflict_do_update(index_elements=[User.email], set_=changes).returning(User.tenant, User.email)
    seen = []
    for shift, feeling in enumerate(Mood):
        with session.begin():
            rows = [{"tenant": t + shift, "email": f"guest{t}@example.com", "feeling": feeling} for t in TENANTS]
            seen.append(session.execute(upsert, rows).all())
    return seen


@step
def savepoint() -> object:
    with session.begin():
        raised = sa.update(Item).where(Item.user_id == User.id, User.feeling == Mood.glad).values(price=Item.price + 1)
        session.execute(raised)
        with session.begin_nested() as inner:
            session.execute(sa.delete(Item).where(Item.price > 20))
            session.execute(sa.update(User).where(User.email.startswith("guest")).values(tenant=User.tenant + 1))
            inner.rollback()
        totals = [sa.select(sa.func.sum(column)).scalar_subquery() for column in (Item.price, User.tenant)]
        return session.execute(sa.select(*totals)).one()


@step
def cancel() -> object:
    with engine.connect() as connection:
        connection.execute(sa.update(Item).values(price=0))
        try:
            with cancelling(connection.connection.cancel_safe):
                return connection.execute(sa.select(sa.func.pg_sleep(600)).select_from(Item))
        except sa.exc.OperationalError as error:
            connection.rollback()
            return type(error.orig).__name__, connection.scalar(sa.select(sa.func.max(Item.price)))


@step
def streaming() -> object:
    with engine.connect().execution_options(yield_per=4) as connection:
        return connection.scalars(sa.select(Item.doc["n"].as_integer() + Item.price).order_by(Item.price)).all()


@step
def reflection() -> object:
    found = sa.inspect(engine)
    kinds = found.get_foreign_keys, found.get_unique_constraints, found.get_indexes
    constraints = [kind(table) for kind in kinds for table in ("users", "items")]
    columns = [(column["name"], column["type"], column["default"]) for column in found.get_columns("items")]
    return sorted(found.get_table_names()), constraints, columns


@step
def autogenerate_finds_no_change() -> object:
    with engine.connect() as connection:
        return compare_metadata(MigrationContext.configure(connection), Base.metadata)


@step
def migration() -> object:
    with engine.begin() as connection:
        op = Operations(MigrationContext.configure(connection))
        op.add_column("users", sa.Column("nick", sa.String(20)))
        op.execute("UPDATE users SET nick = 'n' || split_part(email, '@', 1)")
        op.alter_column("users", "nick", nullable=False, type_=sa.Text())
        op.create_unique_constraint("users_nick_key", "users", ["nick"])
        op.drop_constraint("items_user_id_fkey", "items")
        op.alter_column("users", "id", type_=sa.BigInteger())
        op.create_foreign_key("items_owner", "items", "users", ["user_id"], ["id"], ondelete="CASCADE")
        op.execute("ALTER TYPE mood ADD VALUE 'fine' BEFORE 'glad'")
        op.execute("DELETE FROM users WHERE nick = 'n1'")
        return connection.scalar(sa.select(sa.func.count()).select_from(Item))
