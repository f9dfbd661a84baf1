from django.contrib.postgres.fields import ArrayField
from django.db import models

from store.fields import MoodField


class Customer(models.Model):
    tenant = models.IntegerField()
    email = models.CharField(max_length=80, unique=True)
    active = models.BooleanField(default=True)
    feeling = MoodField(db_default="sad")


class Item(models.Model):
    tenant = models.IntegerField()
    customer = models.ForeignKey(Customer, models.CASCADE, related_name="items")
    price = models.DecimalField(max_digits=10, decimal_places=2)
    tags = ArrayField(models.TextField(), default=list)
    doc = models.JSONField(default=dict)
    feelings = ArrayField(MoodField(), default=list)
    raw = models.BinaryField(null=True)
    token = models.UUIDField(null=True, unique=True)

    class Meta:
        db_table = "items"
