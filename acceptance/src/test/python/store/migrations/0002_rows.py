from django.apps.registry import Apps
from django.db import migrations


def add_rows(apps: Apps, _editor: object) -> None:
    for tenant in range(10):
        customer = apps.get_model("store", "Customer").objects.create(tenant=tenant, mail=f"{tenant}@example.com")
        customer.items.create(tenant=tenant, price=tenant)


class Migration(migrations.Migration):
    dependencies = [("store", "0001_initial")]
    operations = [migrations.RunPython(add_rows)]
