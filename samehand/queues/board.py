"""What senders see of the workers in Redis: who listens, what waits, and their warnings. Every key expires."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any
from urllib.parse import urlsplit

import redis
from redis.backoff import ExponentialBackoff
from redis.retry import Retry

from samehand.addresses import without_credentials
from samehand.errors import SamehandError, UsageError
from samehand.tls import PEDANTIC, named_file

Json = dict[str, Any]

# A worker takes from the first of its queues, in alphabetical order, that has anything in it.
INGEST, VERIFY, BACKGROUND = "samehand.ingest", "samehand.verify", "samehand.verify.background"
QUEUES = {"ingest": [INGEST], "verify": [VERIFY, BACKGROUND]}

# Where Kombu keeps the messages that workers have taken, and the time from which each one's visibility timeout runs.
UNACKED, UNACKED_SINCE = "samehand.unacked", "samehand.unacked.index"

# Seconds after which a silent worker counts as gone.
SILENCE = 8.0
# Seconds for which results and warnings wait for a sender.
MEMORY = 3600
# With pauses of up to 2 s: a minute for Redis to come back.
RECONNECTIONS = 35
# A failover may leave a connection open with nobody at its other end.
SOCKET_OPTIONS = {"socket_connect_timeout": 5, "socket_timeout": 10, "socket_keepalive": True}


def kind_of(queue: str) -> str:
    return next(kind for kind, queues in QUEUES.items() if queue in queues)


def tls_options(url: str) -> Json:
    """Celery's default for rediss:// is to trust any certificate."""
    if urlsplit(url).scheme != "rediss":
        return {}
    return {
        "ssl_cert_reqs": "required",
        "ssl_check_hostname": True,
        "ssl_ca_certs": named_file("SAMEHAND_CA_FILE"),
        "ssl_exclude_verify_flags": [PEDANTIC],
    }


def connect(url: str, reconnections: int = RECONNECTIONS) -> Any:
    """A primary that has become a replica refuses writes: connecting again finds the new one."""
    retry = Retry(ExponentialBackoff(cap=2, base=0.05), reconnections)
    try:
        if urlsplit(url).scheme not in ("redis", "rediss"):
            raise ValueError
        options = SOCKET_OPTIONS | tls_options(url)
        return redis.Redis.from_url(url, retry=retry, retry_on_error=[redis.ReadOnlyError], **options)
    except ValueError:
        raise UsageError(
            f"{without_credentials(url)}: this is not a broker's address, such as redis://host:6379/0."
        ) from None


class Board:
    def __init__(self, url: str, *, reconnections: int = RECONNECTIONS) -> None:
        self.url, self._redis = without_credentials(url), connect(url, reconnections)

    @classmethod
    def check(cls, url: str) -> None:
        """A broker that has never answered is more likely mistyped than restarting: say so at once."""
        with closing(cls(url, reconnections=0)) as board, board.explained():
            board._redis.ping()

    def close(self) -> None:
        self._redis.close()

    @contextmanager
    def explained(self) -> Iterator[None]:
        from kombu.exceptions import OperationalError

        try:
            yield
        except redis.AuthenticationError:
            raise SamehandError(
                f"{self.url}: the broker's password is wrong or missing. Give it as redis://:PASSWORD@host:port/0."
            ) from None
        except (redis.ConnectionError, redis.TimeoutError, OperationalError) as error:
            raise SamehandError(
                f"{self.url}: the broker does not answer ({error}). Check the address and that Redis is running, "
                "then run the command again. `samehand services up` starts a local one."
            ) from None
        except redis.RedisError as error:
            raise SamehandError(
                f"{self.url}: the broker refused a request ({error}). "
                "Check that this Redis is a primary with free memory and disk, then run the command again."
            ) from None

    def announce(self, kind: str, worker: str, processes: int) -> None:
        """Renewed for as long as the worker listens."""
        key, now = f"samehand.workers.{kind}", self._now()
        with self._redis.pipeline() as steps:
            steps.zadd(key, {f"{processes} {worker}": now + SILENCE}).expire(key, MEMORY)
            steps.zremrangebyscore(key, 0, now).execute()

    def withdraw(self, kind: str, worker: str, processes: int) -> None:
        self._redis.zrem(f"samehand.workers.{kind}", f"{processes} {worker}")

    def workers(self, kind: str) -> dict[str, int]:
        """Those that are listening, each with its number of processes."""
        present = self._redis.zrangebyscore(f"samehand.workers.{kind}", self._now(), "+inf")
        return {name: int(processes) for processes, name in (worker.decode().split(" ", 1) for worker in present)}

    def _now(self) -> float:
        """By Redis's clock, so that the machines' own need not agree."""
        seconds, microseconds = self._redis.time()
        return float(seconds + microseconds / 1e6)

    def waiting(self, queue: str) -> dict[str, int]:
        """The messages that no worker has taken, each with its number of pages."""
        headers = [json.loads(message)["headers"] for message in self._redis.lrange(queue, 0, -1)]
        return {each["id"]: each["pages"] for each in headers}

    def in_hand(self) -> set[str]:
        """The messages that workers have taken and not yet acknowledged."""
        return {json.loads(message)[0]["headers"]["id"] for message in self._redis.hvals(UNACKED)}

    def extend_visibility(self, delivery_tags: Sequence[str]) -> None:
        """Kombu has no call for this, and goes by each worker's own clock."""
        if delivery_tags:
            self._redis.zadd(UNACKED_SINCE, dict.fromkeys(delivery_tags, time.time()), xx=True)

    def count_return(self, message: str) -> int:
        key = f"samehand.returns.{message}"
        return int(self._redis.pipeline().incr(key).expire(key, MEMORY).execute()[0])

    def post_notice(self, job: str, text: str) -> None:
        key = f"samehand.notices.{job}"
        self._redis.pipeline().rpush(key, text).expire(key, MEMORY).execute()

    def take_notices(self, job: str) -> list[str]:
        return [text.decode() for text in self._redis.lpop(f"samehand.notices.{job}", 100) or []]


def queue_status(url: str) -> dict[str, int]:
    """Pages waiting for each kind of worker, from all archives, and the workers that are listening."""
    with closing(Board(url, reconnections=0)) as board, board.explained():
        pages = {kind: sum(sum(board.waiting(queue).values()) for queue in queues) for kind, queues in QUEUES.items()}
        return pages | {f"{kind}_workers": len(board.workers(kind)) for kind in QUEUES}
