"""Which column of a catalogue, or label in a manifest, plays which part."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

# Best first, without case, spaces, accents or a vocabulary's prefix. An author, creator or notary is not a writer:
# often someone else held the pen.
NAMES = {
    "file": "file filename filepath path image imagefile imagefilename imagename imagepath scan scanfile fichier datei"
    " dateiname bestand bestandsnaam archivo files filenames images pdf fileurl"
    " digitalobjectpath digitalobjecturi imageurl manifest manifesturl folder directory",
    "page": "page pagenumber pageno pdfpage",
    "writer": "writer scribe hand",
    "date": "date datecreated created creationdate dateofcreation publishedcreateddate dateoforigin unitdate dates"
    " daterange datestatement eventdates creationdates dating dated datum datierung datering datation fecha year jahr"
    " annee dateissued issued publishdate publicationdate century period time navdate",
    "date from": "datefrom startdate datestart fromdate notbefore yearfrom startyear earliestdate eventstartdates"
    " creationdatesstart",
    "date to": "dateto enddate dateend todate notafter yearto endyear latestdate eventenddates creationdatesend",
    "collection": "collection collectionname collectiontitle fonds ispartof itemset sammlung collectie coleccion"
    " series serie headersetspec setspec",
    "shelfmark": "shelfmark shelflocator callnumber callno classmark pressmark signatur signatuur signatura segnatura"
    " cote referencecode reference refno unitid inventorynumber",
}
MAX_HEADER = 200  # characters that count
ROLES = tuple(NAMES)
FOLDERS = ("folder", "directory")
# Columns that hold file names in some catalogues and something else in others: used if there is no other.
POSSIBLY_FILES = ("identifier", "headeridentifier", "url", "source", "name", "object", "objectid")

_RANKS = {name: (role, rank) for role, names in NAMES.items() for rank, name in enumerate(names.split())}
_VOCABULARY = re.compile(
    r"^(?:dublin ?core|dcterms|dct|dc|item type metadata|(?:metadata\.)?mods) ?[:._ ] ?|^https?://.*[/#]"
)
_MODS_ELEMENT = re.compile(r"(datecreated|dateissued|shelflocator|identifier)(?:\.\d+)?(?:#text)?$")


@lru_cache(maxsize=4096)
def bare_name(key: str) -> str:
    """`Dublin Core:Date`, `dcterms:date`, `dc.date[en]` and `http://purl.org/dc/terms/date` are all `date`."""
    name, prefixed = _VOCABULARY.subn("", re.sub(r"\s*[\[(].*[\])]$", "", key[:MAX_HEADER].lower()))
    if prefixed and "relateditem" not in name and (element := _MODS_ELEMENT.search(name)):
        return element[1]
    name = re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name))
    unnumbered = name.rstrip("0123456789")  # an item's scans may be in "file", "file 2" and so on
    return unnumbered if unnumbered in NAMES["file"].split() and unnumbered not in FOLDERS else name


def is_known(key: str) -> bool:
    return bare_name(key) in _RANKS or bare_name(key) in (*POSSIBLY_FILES, "title", "creator", "description")


def find_roles(keys: Iterable[str]) -> dict[str, list[str]]:
    """For each role, the columns that may play it, best first."""
    ranked = [(*_RANKS[bare_name(key)], key) for key in keys if bare_name(key) in _RANKS]
    roles: dict[str, list[str]] = {role: [] for role in ROLES}
    # In flattened MODS, "#text" marks the value that has an encoding; the one without is for display.
    for role, _, key in sorted(ranked, key=lambda each: (each[1], not each[2].endswith("#text"))):
        roles[role].append(key)
    return roles
