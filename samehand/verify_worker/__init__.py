"""The verification worker's Celery tasks, and sending work to them."""
