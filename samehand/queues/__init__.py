"""Jobs on other machines: Celery carries them through Redis, and a board in the same Redis says how they are doing."""
