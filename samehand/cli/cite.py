"""Print a citation: the pages with their hashes, the model, the version and the date.

  samehand cite GROUP                     a hand
  samehand cite scans/12.jpg              a page of the archive, with its writer
  samehand cite --search letter.jpg       the result of a search, which takes the options of `search`

For a comparison, use `samehand verify A B --cite`."""

from argparse import ArgumentParser, Namespace

from samehand.cli.options import add_archive, add_json, open_archive
from samehand.cli.output import plain, print_answers
from samehand.cli.search import add_search, search_options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("names", nargs="+", metavar="WHAT", help="a group; or a page's id, file or FILE#page=N")
    parser.add_argument("--search", action="store_true", help="search for these images, and cite the result")
    add_archive(parser)
    add_json(parser)
    add_search(parser)


def run(options: Namespace) -> int:
    with open_archive(options) as archive:
        results = archive.searching(options.names, **search_options(options)) if options.search else options.names
        citations = (each if isinstance(each, dict) and "error" in each else archive.cite(each) for each in results)
        return print_answers(citations, lambda each, first: print(plain(each["text"])), as_json=options.json)
