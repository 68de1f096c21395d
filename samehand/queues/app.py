"""The Celery application, set up the same way for those who send and those who work."""

from celery import Celery

from samehand.queues.board import RECONNECTIONS, tls_options

# Seconds after which Redis's clients hand an unacknowledged message to another worker. The default is an hour.
# A batch may well take longer than this: the second worker then finds it claimed, and drops it.
VISIBILITY_TIMEOUT = 45


def celery_app(url: str) -> Celery:
    app = Celery("samehand", set_as_current=False, fixups=[])
    app.conf.update(
        # These two, unlike broker_url, are not overridden by another program's CELERY_BROKER_URL.
        broker_read_url=url,
        broker_write_url=url,
        broker_use_ssl=tls_options(url) or None,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_channel_error_retry=True,
        broker_transport_options={
            "visibility_timeout": VISIBILITY_TIMEOUT,
            "unacked_restore_throttle": 1,  # look for such messages every 10 s, not every 100
            "queue_order_strategy": "sorted",
            # Our own, or this short timeout would apply to every Celery application in the database.
            "unacked_key": "samehand.unacked",
            "unacked_index_key": "samehand.unacked.index",
            "unacked_mutex_key": "samehand.unacked.mutex",
            "unacked_mutex_expire": 30,
            "socket_keepalive": True,
        },
        accept_content=["json"],
        task_serializer="json",
        task_ignore_result=True,
        task_acks_late=True,
        task_reject_on_worker_lost=True,
        task_publish_retry_policy={
            "max_retries": RECONNECTIONS,
            "interval_start": 0.1,
            "interval_step": 0.5,
            "interval_max": 2,
        },
        # A worker holds only what it is working on, so that a search never waits in its hands.
        worker_prefetch_multiplier=1,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
        worker_proc_alive_timeout=600,  # a first start compiles the inner loops
    )
    return app
