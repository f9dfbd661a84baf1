from django.contrib.postgres.fields import ArrayField
from django.db import models


class Customer(models.Model):
    tenant = models.IntegerField()
    email = models.CharField(max_length=80, unique=True)
    active = models.BooleanField(default=True)


class Item(models.Model):
    tenant = models.IntegerField()
    customer = models.ForeignKey(Customer, models.CASCADE, related_name="items")
    price = models.DecimalField(max_digits=10, decimal_places=2)
    tags = ArrayField(models.TextField(), default=list)
    doc = models.JSONField(default=dict)

    class Meta:
        db_table = "items"
