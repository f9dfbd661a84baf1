from django.contrib.postgres.fields import ArrayField
from django.db import migrations, models

from store.fields import MoodField


class Migration(migrations.Migration):
    dependencies = [("store", "0002_rows")]
    operations = [
        migrations.RenameField("Customer", "mail", "email"),
        migrations.AlterField("Customer", "email", models.CharField(max_length=80, unique=True)),
        migrations.AddField("Customer", "active", models.BooleanField(default=True)),
        migrations.AlterField("Customer", "id", models.BigAutoField(primary_key=True)),
        migrations.AlterField("Item", "price", models.DecimalField(max_digits=10, decimal_places=2)),
        migrations.AlterField("Item", "customer", models.ForeignKey("Customer", models.CASCADE, related_name="items")),
        migrations.AddField("Item", "doc", models.JSONField(default=dict)),
        migrations.RunSQL("CREATE TYPE mood AS ENUM ('sad', 'glad')"),
        migrations.AddField("Customer", "feeling", MoodField(db_default="sad")),
        migrations.AddField("Item", "feelings", ArrayField(MoodField(), default=list)),
        migrations.AddField("Item", "raw", models.BinaryField(null=True)),
        migrations.AddField("Item", "token", models.UUIDField(null=True, unique=True)),
    ]
