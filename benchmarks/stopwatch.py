"""Runs a command, and prints its wall seconds, CPU seconds and peak megabytes."""

import os
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    _, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    print([time.perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes])
    sys.exit(os.waitstatus_to_exitcode(status))
