"""The Celery application, set up the same way for those who send and those who work."""

from functools import cached_property
from typing import Any

from celery import Celery
from celery.backends.redis import RedisBackend

from samehand.queues import board

# Seconds after which another worker gets a message, unless the one that has it lives to extend them.
VISIBILITY_TIMEOUT = 15


class Results(RedisBackend):
    """Celery's result backend, in the broker's Redis, on a connection that outlasts a restart or a failover."""

    @cached_property
    def client(self) -> Any:
        return board.connect(self.app.conf.broker_write_url)

    def on_task_call(self, producer: Any, task_id: str) -> None:
        """Senders poll, so nothing is subscribed to: a subscription that nobody reads fills Redis's buffers."""

    def mark_as_retry(self, *_: Any, **__: Any) -> None:
        """It would overwrite the mark of a batch that was revoked while it ran."""


def celery_app(url: str) -> Celery:
    app = Celery("samehand", backend=Results, set_as_current=False, fixups=[])
    app.conf.update(
        # These two, unlike broker_url, are not overridden by another program's CELERY_BROKER_URL.
        broker_read_url=url,
        broker_write_url=url,
        broker_use_ssl=board.tls_options(url) or None,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_channel_error_retry=True,
        broker_transport_options={
            **board.SOCKET_OPTIONS,
            "health_check_interval": board.SOCKET_OPTIONS["socket_timeout"],
            "queue_order_strategy": "sorted",
            "visibility_timeout": VISIBILITY_TIMEOUT,
            "unacked_restore_interval": 2,
            "unacked_restore_throttle": 1,
            # Our own, or this short timeout would apply to every Celery application in the database.
            "unacked_key": board.UNACKED,
            "unacked_index_key": board.UNACKED_SINCE,
            "unacked_mutex_key": f"{board.UNACKED}.mutex",
            "unacked_mutex_expire": VISIBILITY_TIMEOUT,
        },
        accept_content=["json"],
        result_expires=board.MEMORY,
        result_backend_thread_safe=True,
        task_acks_late=True,
        task_retry_on_worker_lost=True,
        task_reject_on_worker_lost=True,
        task_publish_retry_policy={
            "max_retries": board.RECONNECTIONS,
            "interval_start": 0.1,
            "interval_step": 0.5,
            "interval_max": 2,
        },
        # A worker holds only what it is working on, so that a search never waits in its hands.
        worker_prefetch_multiplier=1,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_lost_wait=1,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
        worker_proc_alive_timeout=600,  # a first start compiles the inner loops
    )
    return app
