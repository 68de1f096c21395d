"""What the upgrade from format 2 does to a page, in either store. No scan is needed, and no id changes."""

from contextlib import suppress
from dataclasses import replace

from samehand.page import Page
from samehand.places import first_place

# A named state: the pages are upgraded, but the decisions, the model and the calibration have yet to follow.
UNFINISHED_UPGRADE = "unfinished-upgrade"
# Another: the pages may lag behind the log of decisions. It holds the id of the entry being applied, if any.
UNAPPLIED = "unapplied-decision"
LEFT_TO_DO = (UNAPPLIED, UNFINISHED_UPGRADE)


def upgraded(page: Page, thumbnail: bytes | None) -> Page:
    """`since` stays empty, which has the next ingest of the page's place look for copies of it."""
    from samehand.store.pictures import perceptual_hash, picture_digest

    if page.added or not page.fingerprint:
        return page
    page = replace(
        page,
        added=page.ingested,
        traced=page.fingerprint,
        pixels=page.width * page.height,
        catalogued_as=first_place(page).name if page.catalogue else "",
    )
    if thumbnail:
        with suppress(ValueError):
            return replace(page, picture_hash=perceptual_hash(thumbnail), picture=picture_digest(thumbnail))
    return page
