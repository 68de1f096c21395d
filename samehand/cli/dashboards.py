"""Write or import the dashboard of an archive, for OpenSearch Dashboards or Kibana.

It shows candidate writers, their pages, verified matches and ingest failures. Without --output or --url, the
objects are printed. Credentials are the cluster's, such as SAMEHAND_USER, SAMEHAND_PASSWORD and SAMEHAND_CA_FILE.
"""

from argparse import ArgumentParser, Namespace
from urllib.parse import urlencode

from samehand.cli.options import add_archive, add_json
from samehand.cli.output import print_json, say
from samehand.saving import DASHBOARD, whole_file

UNNAMED = "letters"


def add_arguments(parser: ArgumentParser) -> None:
    add_archive(parser)
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--output", metavar="FILE", help="an .ndjson file to import by hand")
    where.add_argument("--url", help="of Dashboards or Kibana, such as http://127.0.0.1:5601")
    parser.add_argument(
        "--web",
        metavar="URL",
        default="http://127.0.0.1:8000",
        help="of `samehand serve`, for links (default: %(default)s)",
    )
    parser.add_argument("--tenant", default="global", help="of Dashboards, for --url (default: global, the shared one)")
    add_json(parser)


def run(options: Namespace) -> int:
    from samehand.addresses import Server, is_url, parse_location
    from samehand.services.dashboards import as_ndjson, import_objects, object_id, saved_objects

    if options.archive and is_url(options.archive):
        name = parse_location(options.archive)[1]
    else:
        name = UNNAMED
        say(
            f"No archive on OpenSearch was given, so these objects are for one named `{name}`. "
            "Name yours with --archive URL. `samehand copy` moves an archive there from a folder."
        )
    objects = saved_objects(name, Server.parse(options.web).url)
    if options.url:
        server = Server.parse(options.url)
        import_objects(server, objects, options.tenant)
        query = urlencode({"security_tenant": options.tenant})
        done = {"dashboard": f"{server.url}/app/dashboards?{query}#/view/{object_id(name, 'overview')}"}
        say(f"Imported {len(objects)} objects. Open {done['dashboard']}")
    elif options.output:
        with whole_file(options.output, DASHBOARD) as file:
            file.write(as_ndjson(objects))
        done = {"output": options.output}
        say(f"Wrote {len(objects)} objects to {options.output}. Import it under Management, Saved objects.")
    else:
        print(as_ndjson(objects), end="")
        return 0
    if options.json:
        print_json({"objects": len(objects), **done})
    return 0
