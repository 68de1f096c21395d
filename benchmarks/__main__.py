"""Measure samehand beside its baselines. Run it on an idle machine. Exits with 1 if a target is missed."""

import argparse
import json
import os
import sys
from importlib import import_module
from pathlib import Path

from benchmarks.figures import Figure, Unavailable
from samehand.parallel import ONE_THREAD, keep_freed_memory


def topics() -> list[str]:
    """A topic is a module here with `measure(quick) -> list[Figure]`."""
    return sorted(path.stem for path in Path(__file__).parent.glob("*.py") if b"\ndef measure(" in path.read_bytes())


def line(figure: Figure) -> str:
    value = f"{figure.value:,.0f}" if abs(figure.value) >= 1000 else f"{figure.value:.3g}"
    target = (
        f"{figure.direction} {figure.target:,g}: {'met' if figure.met else 'MISSED'}" if figure.met is not None else ""
    )
    return f"  {figure.name:<76} {value:>9} {figure.unit:<8} {target}".rstrip()


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help=f"{', '.join(topics())} (default: all)")
    parser.add_argument("--quick", action="store_true", help="small sizes, to see that it runs; not for the record")
    parser.add_argument("--json", action="store_true", help="print JSON Lines")
    options = parser.parse_args()
    if unknown := set(options.topics) - set(topics()):
        parser.error(f"no such topic: {', '.join(sorted(unknown))}")
    os.environ.update(ONE_THREAD)
    os.environ.pop("OPENBLAS_CORETYPE", None)  # it holds BLAS to an older processor's kernels
    keep_freed_memory()
    complete = True
    for topic in options.topics or topics():
        print(topic, file=sys.stderr if options.json else sys.stdout, flush=True)
        try:
            figures = import_module(f"benchmarks.{topic}").measure(options.quick)
        except Unavailable as reason:
            print(f"  not measured: {reason}", file=sys.stderr)
            complete = False
            continue
        for figure in figures:
            record = {"topic": topic, **vars(figure), "value": float(figure.value), "met": figure.met}
            print(json.dumps(record) if options.json else line(figure), flush=True)
            complete &= figure.met is not False
    return 0 if complete else 1


if __name__ == "__main__":
    sys.exit(main())
