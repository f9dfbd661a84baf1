from django.contrib.postgres.fields import ArrayField
from django.db import migrations, models


class Migration(migrations.Migration):
    operations = [
        migrations.CreateModel(
            "Customer",
            [
                ("id", models.AutoField(primary_key=True)),
                ("tenant", models.IntegerField()),
                ("mail", models.CharField(max_length=40)),
            ],
        ),
        migrations.CreateModel(
            "Item",
            [
                ("id", models.BigAutoField(primary_key=True)),
                ("tenant", models.IntegerField()),
                ("customer", models.ForeignKey("Customer", models.CASCADE, related_name="items", null=True)),
                ("price", models.IntegerField()),
                ("tags", ArrayField(models.TextField(), default=list)),
            ],
            {"db_table": "items"},
        ),
        migrations.RunSQL("SELECT create_distributed_table('store_customer', 'tenant')"),
        migrations.RunSQL("SELECT create_distributed_table('items', 'tenant', colocate_with => 'store_customer')"),
    ]
