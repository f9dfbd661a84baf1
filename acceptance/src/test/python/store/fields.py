from django.db import models


class MoodField(models.TextField):
    """Django's own choices are text. An enum of PostgreSQL's takes a field like this."""

    def db_type(self, connection: object) -> str:
        return "mood"
