"""Put samehand's index templates and scripts on an OpenSearch cluster.

Ingest does this by itself when it has the rights. Otherwise an administrator runs it once, and again after each
upgrade of samehand. It changes no cluster setting. Credentials come from SAMEHAND_USER and SAMEHAND_PASSWORD.
"""

from argparse import ArgumentParser, Namespace

from samehand.cli.options import add_archive, add_json
from samehand.cli.output import print_json, say
from samehand.errors import UsageError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("cluster", nargs="?", metavar="URL", help="such as https://host:9200 (default: the archive's)")
    add_archive(parser)
    add_json(parser)


def run(options: Namespace) -> int:
    from samehand.addresses import Server, is_url, parse_location
    from samehand.services.cluster import install_on

    if options.cluster:
        server = Server.parse(options.cluster)
    elif not options.archive:
        raise UsageError("Say which cluster: samehand install https://host:9200")
    elif is_url(options.archive):
        # With no archive's name after it, the address is the cluster's own.
        named = options.archive.rstrip("/").count("/") > 2
        server = parse_location(options.archive)[0] if named else Server.parse(options.archive)
    else:
        say("An archive in a folder needs nothing installed.")
        return 0
    installed = install_on(server)
    if options.json:
        print_json({"cluster": server.url, "installed": installed})
    else:
        print(f"{server.url}: " + (f"installed {', '.join(installed)}." if installed else "everything is in place."))
    return 0
