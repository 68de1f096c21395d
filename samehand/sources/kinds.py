"""Tell what a file is from its first bytes. Names lie."""

import re

from samehand.sources.refusal import Refusal

HEAD_BYTES = 1024

CAMERA_RAW = "this is a camera RAW file. Develop it to TIFF or JPEG (darktable, RawTherapee or the camera's software)."
# Kinds that may well hold pages, each with its way to one that is read.
FOREIGN = {
    rb"AT&TFORM": "this is a DjVu file. Convert it first (ddjvu -format=tiff book.djvu book.tif).",
    rb"....ftypcrx |FUJIFILMCCD-RAW|IIR[OS]|MMOR|IIU\x00|FOVb|\x00MRM|II....HEAPCCDR": CAMERA_RAW,
    rb"II\*\x00....(?:CR\x02|IIII.waR)|MM\x00\*....MMMMRaw": CAMERA_RAW,  # Canon and Phase One begin as TIFF
    rb"\xff\x0a|....JXL \r\n": "this is a JPEG XL file. Convert it first (djxl page.jxl page.png).",
    rb"8BPS\x00[\x01\x02]": "this is a Photoshop file. Save it as TIFF.",
    rb"7z\xbc\xaf|Rar!\x1a|.{257}ustar[\x00 ]": "this is a 7z, RAR or tar file. Unpack it, and use the folder.",
}
# Image kinds are spelt as Pillow spells them.
SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "TIFF": rb"II[*+]\x00|MM\x00[*+]",
    "JPEG2000": rb"\x00\x00\x00\x0cjP  |\xff\x4f\xff\x51",
    "WEBP": rb"RIFF....WEBP",
    "GIF": rb"GIF8[79]a",
    "AVIF": rb"....ftyp(?:avi[fs]|mif1.{4,20}avif)",
    "HEIF": rb"....ftyp(?:he[iv][cxms]|m[is]f1)",
    "BMP": rb"BM....\x00{4}",
    "PPM": rb"P[1-6]\s+[#\d]",
    "ZIP": rb"PK(?:\x03\x04|\x05\x06)",
    "JSON": rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\x00]*\{",
    "HTML": rb"(?:\xef\xbb\xbf)?\s*<(?i:!doctype html|html)",
    "XML": rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\x00]*<",
    "PDF": rb".*?%PDF-\d",
}
_SIGNATURE = re.compile(b"|".join(b"(?P<%b>%b)" % (k.encode(), v) for k, v in SIGNATURES.items()), re.DOTALL)
_FOREIGN = re.compile(b"|".join(b"(%b)" % signature for signature in FOREIGN), re.DOTALL)
CONTAINERS = ("ZIP", "JSON", "XML")  # these hold or point to images

NOT_AN_IMAGE = (
    "not an image or a document that samehand reads "
    "(JPEG, PNG, TIFF, JPEG 2000, WebP, HEIC, GIF, PDF, ZIP, IIIF, METS, ALTO or PAGE)."
)


class NotPages(Refusal):
    """The file may be sound, but is of another kind."""


def kind_of(head: bytes) -> str:
    if not head:
        raise NotPages("the file is empty.")
    if foreign := _FOREIGN.match(head):
        raise Refusal([*FOREIGN.values()][(foreign.lastindex or 1) - 1])
    found = _SIGNATURE.match(head)
    if found is None or found.lastgroup is None:
        raise NotPages(NOT_AN_IMAGE)
    if found.lastgroup == "HTML":
        raise NotPages("this is a web page, not an image. Use the address of the image or of its IIIF manifest.")
    return found.lastgroup
