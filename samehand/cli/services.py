"""Start or stop OpenSearch and Redis on this machine, without Docker.

`up` installs them from conda-forge the first time, starts them on loopback, and returns once both answer. They keep
running until `down`, and their data stays in the folder. They ask no password of anyone on this machine.
"""

from argparse import ArgumentParser, Namespace

from samehand.cli.options import add_json, port
from samehand.cli.output import print_json, say


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=["up", "down"])
    parser.add_argument(
        "--dir", help="for programs and data (default: ~/.local/share/samehand/services; for root, under /var/lib)"
    )
    parser.add_argument("--port", type=port, help="of OpenSearch; 0 is any free one (default: 9200 if it is free)")
    parser.add_argument("--broker-port", type=port, help="of Redis; 0 is any free one (default: 6379 if it is free)")
    parser.add_argument("--opensearch-version", choices=["3.5", "2.19"], help="for a new folder (default: 3.5)")
    add_json(parser)


def run(options: Namespace) -> int:
    from samehand.services.local import LocalServices

    services = LocalServices(options.dir, say=say)
    if options.action == "down":
        stopped = services.down()
        say(f"Stopped. The data stays in {services.folder}." if stopped else f"Nothing runs in {services.folder}.")
        if options.json:
            print_json({"stopped": stopped})
        return 0
    ports = {"opensearch": options.port, "broker": options.broker_port}
    urls = services.up(
        ports={name: port for name, port in ports.items() if port is not None}, version=options.opensearch_version
    )
    if options.json:
        print_json(urls)
    else:
        print(f"OpenSearch  {urls['opensearch']}\nRedis       {urls['broker']}")
        say(f"Next: samehand ingest SCANS --archive {urls['opensearch']}/letters")
    return 0
