"""A library's web server on loopback: documents, and IIIF images that refuse whatever their info.json rules out."""

import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import cv2


class Library:
    def __init__(self):
        self.documents = {}  # path -> bytes, or a function that gives (status, headers, body)
        self.images = {}  # path -> (info, pixels that stand for the whole image)
        self.requests = []
        self.refused = []
        self.most_at_once = self._at_once = 0
        self.delay = 0
        self._lock = threading.Lock()
        library = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_GET(self):
                status, headers, body = library._counted(unquote(self.path))
                self.send_response(status)
                for name, value in {"Content-Length": len(body), **headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *arguments: None  # clients hang up on purpose
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def put(self, path, document):
        self.documents[path] = json.dumps(document).encode() if isinstance(document, dict) else document
        return self.url + path

    def put_example(self, path, file):
        """Serve a real library's file, with every link in it turned to this server: https://a.org/b is /a.org/b."""
        text = file.read_text(encoding="utf-8").replace("\\/", "/")
        vocabularies = (
            r"iiif\.io/api/(?:image|presentation)/\d/|iiif\.io/api/image\"|library\.stanford|www\.(?:w3|loc)\."
        )
        return self.put(path, re.sub(rf"https?://(?!{vocabularies})", self.url + "/", text).encode())

    def put_image(self, path, pixels, info=None):
        path = unquote(path.removeprefix(self.url))
        height, width = pixels.shape
        plain = {"@context": "http://iiif.io/api/image/3/context.json", "type": "ImageService3", "profile": "level1"}
        info = {"width": width, "height": height, **(info or plain)}
        info["id" if "image/3" in info["@context"] else "@id"] = self.url + path
        self.put(path + "/info.json", info)
        self.images[path] = info, pixels
        return self.url + path

    def _counted(self, path):
        with self._lock:
            self.requests.append(path)
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        time.sleep(self.delay)
        answer = self._answer(path)
        with self._lock:
            self._at_once -= 1
        if answer[0] >= 400:
            self.refused.append(path)
        return answer

    def _answer(self, path):
        if path in self.documents:
            document = self.documents[path]
            return document() if callable(document) else (200, {}, document)
        base, *parameters = path.rsplit("/", 4)
        body = _image(*self.images[base], *parameters) if base in self.images else None
        return (200, {}, body) if body else (404, {}, b"no")


def _image(info, pixels, region, size, rotation, quality):
    version = 3 if "image/3" in info["@context"] else 2 if "image/2" in info["@context"] else 1
    terms = {**info, **(info["profile"][-1] if isinstance(info["profile"], list) else {})}
    full = (0, 0, info["width"], info["height"])
    x, y, width, height = box = full if region == "full" else tuple(map(int, region.split(",")))
    if size == ("max" if version == 3 else "full"):
        across, down = width, height
    elif found := re.fullmatch(r"(\d+),(\d*)", size):
        across, down = int(found[1]), int(found[2] or max(1, round(int(found[1]) * height / width)))
    else:
        return None
    if (rotation, quality) != ("0", "native.jpg" if version == 1 else "default.jpg") or across > width:
        return None
    if across > terms.get("maxWidth", across) or down > terms.get("maxHeight", down):
        return None
    if across * down > terms.get("maxArea", across * down) or x + width > full[2] or y + height > full[3]:
        return None
    if "level0" in str(info["profile"]) and not _is_static_file(info, version, box, size):
        return None
    scale = pixels.shape[1] / full[2], pixels.shape[0] / full[3]
    top, left = int(y * scale[1]), int(x * scale[0])
    part = pixels[
        top : max(top + 1, round((y + height) * scale[1])), left : max(left + 1, round((x + width) * scale[0]))
    ]
    return cv2.imencode(".jpg", cv2.resize(part, (across, down)))[1].tobytes()


def _is_static_file(info, version, box, size):
    def spelt(width, height):
        return f"{width},{height}" if version == 3 else f"{width},"

    if box == (0, 0, info["width"], info["height"]):
        listed = [spelt(each["width"], each["height"]) for each in info.get("sizes", [])]
        if size in listed or (size == "max" and spelt(*box[2:]) in listed):
            return True
    for tile in info.get("tiles", []):
        for factor in tile["scaleFactors"]:
            across, down = tile["width"] * factor, tile.get("height", tile["width"]) * factor
            width, height = min(across, info["width"] - box[0]), min(down, info["height"] - box[1])
            on_grid = box[0] % across == box[1] % down == 0 and box[2:] == (width, height)
            if on_grid and size == spelt(-(-width // factor), -(-height // factor)):
                return True
    return False


def manifest(*images, label="Letters", **more):
    """Presentation 3, with a canvas for each image: a service's address, or a plain file's."""

    def body(image):
        if re.search(r"\.\w{3}$", image):
            return {"id": image, "type": "Image"}
        return {
            "id": image + "/full/max/0/default.jpg",
            "type": "Image",
            "service": [{"id": image, "type": "ImageService3"}],
        }

    canvases = [
        {
            "id": f"{image}-canvas",
            "type": "Canvas",
            "label": {"none": [f"f. {number}r"]},
            "items": [{"items": [{"motivation": "painting", "body": body(image)}]}],
        }
        for number, image in enumerate(images, 1)
    ]
    return {"type": "Manifest", "label": {"en": [label]}, "items": canvases, **more}
