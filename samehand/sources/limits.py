"""Where input is refused. Each limit is well above what archives hold; docs/sources.md states them."""

MB = 1 << 20
GB = 1 << 30

MAX_PIXELS = 420_000_000  # a 400-megapixel master with its border
# Larger pages are halved until they fit. At A4 this is 570 dpi, about twice what the ink step can use.
WORKING_PIXELS = 32_000_000
MAX_DECODING_BYTES = 1400 * MB  # leaves room for the rest of a 2 GB process
MAX_PAGES = 100_000  # in one file

MAX_DOWNLOADED_BYTES = 2 * GB
MAX_DOCUMENT_BYTES = 64 * MB  # a manifest, METS, ALTO or PAGE file
MAX_LINK_DEPTH = 12  # collections within collections
MAX_COLLECTIONS = 2000  # with their parts, reached from one input
MAX_IDLE_PARTS = 20  # of a paged collection, in a row and with nothing new
MAX_TILES = 4096  # for one page

MAX_UNPACKED_BYTES = 4 * GB  # one file in a ZIP
MAX_PACKING_RATIO = 200  # scans pack about 2 to 1, blank uncompressed ones far more, hence the allowance
UNPACKING_ALLOWANCE = 512 * MB
MAX_ZIP_DEPTH = 3
MAX_ZIP_MEMBERS = 500_000  # with those of the ZIP files inside it
MIN_BYTES_A_MEMBER = 1000  # of a ZIP that holds others, whose directories can pack to almost nothing
MAX_FOLDER_DEPTH = 100  # in a ZIP
