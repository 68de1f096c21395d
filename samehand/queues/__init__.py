"""Jobs on other machines. Celery delivers them through Redis, retries them and keeps their results."""
