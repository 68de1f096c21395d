"""What can go wrong, each with the command's exit status. A message names the input, the cause and the fix."""

import errno


class SamehandError(Exception):
    """Nothing could be done."""

    exit_status = 1


class UsageError(SamehandError):
    """The request itself is wrong."""

    exit_status = 2


class NotFound(UsageError):
    """No such page, group, decision or query."""


class InputError(SamehandError):
    """One file, page or address cannot be read. Other inputs are unaffected."""


class ArchiveError(SamehandError):
    """The archive is missing, unreachable or refuses the operation."""


class NoWorker(SamehandError):
    """None of the kind that is needed is listening to the broker."""


def is_disk_full(error: BaseException | None) -> bool:
    """Or a quota, or the size that one file may have, is used up."""
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class NoArchive(ArchiveError):
    """There is none at that location."""
