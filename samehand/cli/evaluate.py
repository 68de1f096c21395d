"""Measure accuracy on your own pages, whose writers you know.

The pages go into a temporary archive, without their labels. No archive of yours is read or changed."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from samehand.cli import options as shared
from samehand.cli.output import plural, print_json, print_table, progress_bar, say
from samehand.errors import UsageError
from samehand.saving import REPORT, check_output

if TYPE_CHECKING:
    from samehand.evaluation.labels import Labelled


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="FOLDER", help="the pages")
    parser.add_argument("--labels", required=True, metavar="CSV", help="a catalogue with file and writer columns")
    parser.add_argument("--writer-column", metavar="NAME", help="the column that names the writer")
    parser.add_argument(
        "--protocol",
        choices=["leave-one-out", "paper"],
        default="leave-one-out",
        help="every page against all the others (default), or the published table: thirds of one page a writer",
    )
    parser.add_argument("--writers", type=shared.positive, metavar="N", help="use only the first N writers")
    parser.add_argument("--report", metavar="FILE", help="write an HTML page of the worst queries")
    shared.add_method(parser)
    shared.add_json(parser)


def run(options: Namespace) -> int:
    from samehand.evaluation.labels import labelled_pages

    if options.writers == 1:
        raise UsageError("--writers must be at least 2.")
    if options.report and options.protocol == "paper":
        raise UsageError("--report shows whole pages, so it goes with the leave-one-out protocol. Try --method paper.")
    check_output(options.report, REPORT)
    pages = labelled_pages(options.folder, options.labels, writer_column=options.writer_column, writers=options.writers)
    records = paper(pages) if options.protocol == "paper" else [leave_one_out(pages, options)]
    if options.json:
        for record in records:
            print_json(record)
    elif options.protocol == "paper":
        show_paper(records)
    else:
        show_ranking(records[0])
    return 0


def paper(pages: list[Labelled]) -> list[dict[str, Any]]:
    from samehand.evaluation.paper import paper_table

    with progress_bar() as progress:
        return list(paper_table(pages, progress))


def leave_one_out(pages: list[Labelled], options: Namespace) -> dict[str, Any]:
    from tempfile import TemporaryDirectory

    from samehand.archive import Archive
    from samehand.evaluation.leave_one_out import rank_all, ranking_figures
    from samehand.evaluation.worst import worst_queries_page
    from samehand.reports.rendering import save_report

    with TemporaryDirectory(prefix="samehand-evaluate-") as folder, Archive(folder) as archive:
        with progress_bar() as progress:
            outcomes = rank_all(archive, pages, method=options.method, level=options.level, progress=progress)
        record = {
            "protocol": options.protocol,
            "method": options.method,
            "model": archive.model_id,
            "pages": len(pages),
            "writers": len({page.writer for page in pages}),
            **ranking_figures(outcomes),
        }
        if options.report:
            save_report(options.report, worst_queries_page(archive, outcomes, record))
            say(f"The worst queries are in {options.report}")
    return record


def show_ranking(record: dict[str, Any]) -> None:
    title = f"{plural(record['pages'], 'page')} by {plural(record['writers'], 'writer')}; figures in percent"
    row = [record["queries"], *(f"{record[name]:.1f}" for name in ("top1", "top5", "top10", "map"))]
    print_table(["queries", "top 1", "top 5", "top 10", "mAP"], [row], title)


def show_paper(records: list[dict[str, Any]]) -> None:
    rows = [
        [
            record["level"],
            whose,
            *(None if figures[name] is None else f"{figures[name]:.2f}" for name in record["published"]),
        ]
        for record in records
        for whose, figures in (("here", record), ("published", record["published"]))
    ]
    headers = ["level", "", "top 1", "top 5", "top 10", "top 1 from 50", "false rejection", "false acceptance"]
    print_table(headers, rows, f"{plural(records[0]['writers'], 'writer')} here, 150 published; figures in percent")
