"""Django's migrations, ORM and management commands, with the application in store."""

import io
import os
from uuid import UUID

import django
from django.apps import apps
from django.conf import settings
from django.contrib.postgres.aggregates import ArrayAgg
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import IntegrityError, OperationalError, connection, transaction
from django.db.models import Avg, Count, Exists, F, OuterRef, Subquery, Sum, Window
from django.db.models.functions import Rank

from steps import TENANTS, cancelling, step

DATABASE = {"ENGINE": "django.db.backends.postgresql", "NAME": os.environ["PGDATABASE"]}
PREPARING = {**DATABASE, "OPTIONS": {"server_side_binding": True, "prepare_threshold": 0}}
settings.configure(
    DATABASES={"default": DATABASE, "preparing": PREPARING},
    INSTALLED_APPS=["django.contrib.contenttypes", "django.contrib.auth", "django.contrib.postgres", "store"],
)
django.setup()
Customer, Item = apps.get_model("store", "Customer"), apps.get_model("store", "Item")


def manage(*arguments: str) -> str:
    out = io.StringIO()
    call_command(*arguments, stdout=out)
    return out.getvalue()


@step
def migrate() -> object:
    return manage("migrate"), manage("migrate", "--check")


@step
def bulk_writes() -> object:
    customers = Customer.objects.bulk_create(Customer(tenant=t, email=f"bulk{t}@example.com") for t in TENANTS)
    items = Item.objects.bulk_create(
        Item(tenant=c.tenant, customer=c, price=10 * c.tenant + n + 10, tags=[f"t{n}"], doc={"n": n})
        for c in customers
        for n in range(3)
    )
    for item in items:
        item.price += 100
    return Item.objects.bulk_update(items, ["price"]), Item.objects.filter(doc__n=1).update(price=F("price") + 500)


@step
def queries() -> object:
    own = Item.objects.filter(customer=OuterRef("pk"))
    customers = Customer.objects.order_by("email")
    return [
        list(customers.annotate(n=Count("items"), total=Sum("items__price")).values_list("email", "n", "total")),
        list(customers.annotate(top=Subquery(own.order_by("-price").values("price")[:1])).values_list("top")),
        customers.filter(~Exists(own.filter(tags__contains=["t1"]))).count(),
        [item.customer.email for item in Item.objects.select_related("customer").order_by("-price")[2:5]],
        [len(customer.items.all()) for customer in customers.prefetch_related("items")],
        list(Item.objects.annotate(r=Window(Rank(), order_by="-price")).filter(r__lte=2).order_by("r").values("price")),
        list(Item.objects.order_by("tenant", "price").distinct("tenant").values_list("price")),
        Item.objects.aggregate(Avg("price"), Count("customer", distinct=True)),
    ]


@step
def prepared() -> object:
    items = Item.objects.using("preparing").order_by("price")
    return [
        [list(items.filter(tenant=t, tags__overlap=["t0", "t1"]).values_list("price", "tags", "doc")) for t in TENANTS],
        [items.filter(tenant__gt=t, doc__n=2).update(price=F("price") + t) for t in (1, 5)],
        items.aggregate(Sum("price")),
    ]


@step
def binary_values_enums_and_arrays() -> object:
    seen = []
    for n, alias in enumerate(settings.DATABASES):
        items = Item.objects.using(alias).filter(doc__n=n).order_by("price")
        changed = list(items)
        for item in changed:
            item.raw, item.token, item.feelings = bytes([0, item.tenant]), UUID(int=int(item.price)), ["glad", "sad"]
        seen.append(items.bulk_update(changed, ["raw", "token", "feelings"], batch_size=4))
        seen.append([items.values_list("raw", "feelings").get(token=item.token) for item in changed])
        customers = Customer.objects.using(alias)
        seen.append(customers.filter(items__raw=bytes([0, n]), items__feelings__0="glad").update(feeling="glad"))
        groups = customers.filter(items__feelings__contains=["sad"], items__tags__len=1).values("feeling")
        seen.append(list(groups.annotate(all=ArrayAgg("items__token", order_by="items__price")).order_by("feeling")))
    return seen


@step
def copy_and_pipeline() -> object:
    with transaction.atomic(), connection.cursor() as cursor:
        with cursor.copy("COPY store_customer (tenant, email, active) FROM STDIN") as copy:
            for t in TENANTS:
                copy.write_row((t, f"guest{t}@example.com", True))
        with connection.connection.pipeline():
            update = "UPDATE store_customer SET feeling = %s WHERE email = %s"
            cursor.executemany(update, [("glad", f"guest{t}@example.com") for t in TENANTS])
        query = "SELECT email, feeling FROM store_customer WHERE email LIKE %s ORDER BY 1"
        with cursor.copy(f"COPY ({query}) TO STDOUT CSV", ["guest%"]) as copy:
            return b"".join(copy)


@step
def changed_tenant() -> object:
    """Django defers its foreign keys, so a parent can move before its children do."""
    seen = []
    for alias in settings.DATABASES:
        customer = Customer.objects.using(alias).get(email="bulk4@example.com")
        for t in (1, 2, 3, 4):
            with transaction.atomic(alias):
                customer.tenant = t
                customer.save()
                seen.append(customer.items.update(tenant=t))
        item = customer.items.earliest("price")
        item.customer = Customer.objects.using(alias).get(email="bulk6@example.com")
        item.tenant = item.customer.tenant
        item.save()
        seen.append(list(item.customer.items.order_by("price").values_list("tenant", "price", "raw", "feelings")))
    return seen


@step
def cancel() -> object:
    try:
        with transaction.atomic():
            Item.objects.update(price=0)
            with cancelling(connection.connection.cancel_safe):
                return Item.objects.extra(where=["pg_sleep(600) IS NULL"]).count()
    except OperationalError as error:
        return type(error.__cause__).__name__, Item.objects.filter(price=0).count()


@step
def iterator() -> object:
    return [item.price for item in Item.objects.order_by("price").iterator(chunk_size=7)]


@step
def saves() -> object:
    with transaction.atomic():
        customer = Customer.objects.select_for_update().get(email="3@example.com")
        customer.active = False
        customer.save()
        try:
            with transaction.atomic():
                Customer.objects.create(tenant=4, email=customer.email)
        except IntegrityError as error:
            problem = str(error)
        made = [Customer.objects.update_or_create(email="new@example.com", defaults={"tenant": 7})[1] for _ in range(2)]
    return problem, made, Customer.objects.filter(tenant__lt=3).delete()


@step
def bulk_upsert() -> object:
    again = [Customer(tenant=t, email=f"{t}@example.com", active=False) for t in TENANTS]
    Customer.objects.bulk_create(again[:5], ignore_conflicts=True)
    Customer.objects.bulk_create(again[5:], update_conflicts=True, unique_fields=["email"], update_fields=["active"])
    guests = [Customer(tenant=t + 1, email=f"guest{t}@example.com") for t in TENANTS]
    Customer.objects.bulk_create(guests, update_conflicts=True, unique_fields=["email"], update_fields=["tenant"])
    found = Customer.objects.in_bulk(guest.pk for guest in guests)
    rows = Customer.objects.order_by("email").values_list("tenant", "email", "active")
    return list(rows), [found[guest.pk].email for guest in guests]


@step
def inspectdb() -> object:
    return manage("inspectdb", "store_customer", "items"), sorted(connection.introspection.table_names())


@step
def sequence_reset() -> object:
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), [Customer, Item]):
            cursor.execute(statement)
    return len(Customer.objects.bulk_create(Customer(tenant=t, email=f"later{t}@example.com") for t in TENANTS))


@step
def flush() -> object:
    manage("flush", "--no-input")
    for t in TENANTS:
        Customer.objects.create(tenant=t, email=f"{t}@example.com").items.create(tenant=t, price=t)
    return Item.objects.count()
