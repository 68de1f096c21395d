"""Where input is refused. Each limit is well above what archives hold; docs/sources.md states them."""

MB = 1 << 20
GB = 1 << 30

MOST_PIXELS = 420_000_000  # a 400-megapixel master with its border
# Larger pages are halved until they fit. At A4 this is 570 dpi, about twice what the ink step can use.
WORKING_PIXELS = 32_000_000
MOST_DECODING_BYTES = 1400 * MB  # leaves room for the rest of a 2 GB process
MOST_PAGES = 100_000  # in one file

MOST_DOWNLOADED_BYTES = 2 * GB
MOST_DOCUMENT_BYTES = 64 * MB  # a manifest, METS, ALTO or PAGE file
MOST_LINK_DEPTH = 12  # collections within collections
MOST_TILES = 4096  # for one page

MOST_UNPACKED_BYTES = 4 * GB  # one file in a ZIP
MOST_PACKING_RATIO = 200  # scans pack about 2 to 1, blank uncompressed ones far more, hence the allowance
UNPACKING_ALLOWANCE = 512 * MB
MOST_ZIP_DEPTH = 3
