"""Each feature on the smallest and largest inputs: one line, a 100-megapixel master and a 500-page PDF."""

import tempfile
from pathlib import Path

from PIL import Image

from benchmarks.figures import Figure, median_seconds, run_command, set_pages
from samehand import Archive


def make_inputs(folder: Path, quick: bool) -> dict[str, Path]:
    english, historical = set_pages("english"), set_pages("historical")
    with Image.open(english[0]) as page:
        page.crop((0, 0, page.width, 220)).save(folder / "line.png")
    with Image.open(historical[0]) as page:
        scale = ((20e6 if quick else 100e6) / (page.width * page.height)) ** 0.5
        page.convert("RGB").resize((round(page.width * scale), round(page.height * scale))).save(folder / "master.tif")
    count = 20 if quick else 500
    for start in range(0, count, 20):
        first, *rest = (Image.open(historical[at % len(historical)]) for at in range(start, start + 20))
        first.save(folder / "book.pdf", save_all=True, append_images=rest, append=start > 0)
    return {
        "one line": folder / "line.png",
        f"{20 if quick else 100}-megapixel TIFF": folder / "master.tif",
        f"{count}-page PDF": folder / "book.pdf",
    }


def measure(quick: bool) -> list[Figure]:
    figures = []
    with tempfile.TemporaryDirectory() as name, Archive(Path(name) / "archive") as archive:
        folder, pages = Path(name), set_pages("historical")
        archive.ingest(pages, metadata=pages[0].with_name("labels.csv"))
        archive.identify(pages[0])
        where = ["--archive", archive.store.location]
        for label, path in make_inputs(folder, quick).items():
            ingest = run_command("ingest", path, "--archive", folder / path.stem)
            search = run_command("search", path, *where)
            one_page = f"{path}#page=17" if path.suffix == ".pdf" else path
            warm = {
                "search": median_seconds(archive.search, [one_page] * 3),
                "identify": median_seconds(archive.identify, [one_page] * 3),
                "verify": median_seconds(lambda page: archive.verify(page, pages[1]), [one_page] * 3),
            }
            figures += [
                Figure(f"{label}: ingest command", ingest.wall, "s"),
                Figure(f"{label}: search command, every page", search.wall, "s"),
                Figure(f"{label}: peak memory of either", max(ingest.memory, search.memory), "MB", 2000),
                *(
                    Figure(f"{label}: {feature} in Python, one page, warm", 1000 * s, "ms")
                    for feature, s in warm.items()
                ),
            ]
    return figures
