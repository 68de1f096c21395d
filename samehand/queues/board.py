"""What submitters and workers tell each other in Redis: who listens, who works on what, and the results.

Every key expires by itself, and none matters once a job is over. What has been done is known from the archive.
"""

import json
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from threading import Event, Thread
from typing import Any
from urllib.parse import urlsplit

import redis
from redis.backoff import ExponentialBackoff
from redis.retry import Retry

from samehand.addresses import certificate_authority, without_credentials
from samehand.errors import SamehandError, UsageError

Json = dict[str, Any]

# A worker takes from the first of its queues, in alphabetical order, that has anything in it.
INGEST, VERIFY, BACKGROUND = "samehand.ingest", "samehand.verify", "samehand.verify.background"
QUEUES = {"ingest": [INGEST], "verify": [VERIFY, BACKGROUND]}

# Seconds after which a silent worker counts as gone, and its batch as free.
SILENCE = 8.0
# Seconds for which results wait for a submitter, and a finished batch is known as such.
MEMORY = 3600
# With pauses of up to 2 s: a minute for Redis to come back.
RECONNECTIONS = 35
DONE = b"done"


def kind_of(queue: str) -> str:
    return next(kind for kind, queues in QUEUES.items() if queue in queues)


def tls_options(url: str) -> Json:
    """Celery's default for rediss:// is to trust any certificate."""
    if urlsplit(url).scheme != "rediss":
        return {}
    return {"ssl_cert_reqs": "required", "ssl_check_hostname": True, "ssl_ca_certs": certificate_authority()}


class Board:
    def __init__(self, url: str, *, reconnections: int = RECONNECTIONS) -> None:
        self.url = without_credentials(url)
        try:
            if urlsplit(url).scheme not in ("redis", "rediss"):
                raise ValueError
            retry = Retry(ExponentialBackoff(cap=2, base=0.05), reconnections)
            self._redis: Any = redis.Redis.from_url(
                url, retry=retry, socket_connect_timeout=5, socket_timeout=15, **tls_options(url)
            )
        except ValueError:
            raise UsageError(f"{self.url}: this is not a broker's address, such as redis://host:6379/0.") from None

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

    def in_hand(self, messages: list[str]) -> set[str]:
        claims = self._redis.mget([f"samehand.claim.{message}" for message in messages]) if messages else []
        return {message for message, claim in zip(messages, claims, strict=True) if claim not in (None, DONE)}

    def is_done(self, message: str) -> bool:
        return bool(self._redis.get(f"samehand.claim.{message}") == DONE)

    @contextmanager
    def claim(self, message: str) -> Iterator[bool]:
        """Says whether the caller now has the message, until it leaves the block or dies."""
        key, milliseconds = f"samehand.claim.{message}", int(1000 * SILENCE)
        if not self._redis.set(key, os.getpid(), nx=True, px=milliseconds):
            yield False
            return
        left = Event()

        def renew() -> None:
            while not left.wait(SILENCE / 4):
                with suppress(redis.RedisError):
                    self._redis.set(key, os.getpid(), px=milliseconds)

        renewing = Thread(target=renew, daemon=True)
        renewing.start()
        try:
            yield True
        finally:
            left.set()
            renewing.join()

    def count_start(self, job: str, batch: int) -> int:
        key = f"samehand.starts.{job}.{batch}"
        return int(self._redis.pipeline().incr(key).expire(key, MEMORY).execute()[0])

    def call_off(self, message: str) -> None:
        """Should it reach a worker after all, it is dropped."""
        self._redis.set(f"samehand.claim.{message}", DONE, ex=MEMORY)

    def reply(self, job: str, reply: Json) -> None:
        key = f"samehand.replies.{job}"
        self._redis.pipeline().rpush(key, json.dumps(reply)).expire(key, MEMORY).execute()

    def next_reply(self, job: str, seconds: float) -> Json | None:
        popped = self._redis.blpop([f"samehand.replies.{job}"], timeout=seconds)
        return dict(json.loads(popped[1])) if popped else None


def queue_status(url: str) -> dict[str, int]:
    """Pages waiting for each kind of worker, from all archives, and the workers that are listening."""
    with closing(Board(url, reconnections=0)) as board, board.explained():
        pages = {kind: sum(sum(board.waiting(queue).values()) for queue in queues) for kind, queues in QUEUES.items()}
        return pages | {f"{kind}_workers": len(board.workers(kind)) for kind in QUEUES}
