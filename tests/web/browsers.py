"""A real browser for the tests: Chromium or Chrome if the machine has one, or else Firefox from conda-forge.
On other systems than Linux, the last resort is Playwright's own browser.

SAMEHAND_TEST_BROWSER=firefox takes Firefox in any case.
"""

import asyncio
import base64
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CHROMIUM_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# Firefox's package leaves these to the system.
FIREFOX_PACKAGES = ["firefox", "gtk3", "alsa-lib", "dbus", "xorg-libxtst"]
HAND_OVER = """([type, files]) => {
    const data = new DataTransfer();
    for (const [name, content] of files) {
        data.items.add(new File([Uint8Array.from(atob(content), (letter) => letter.charCodeAt(0))], name));
    }
    const event = new Event(type, { bubbles: true, cancelable: true });
    event[type === "drop" ? "dataTransfer" : "clipboardData"] = data;
    document.body.dispatchEvent(event);
}"""
TOUCH = """(places) => {
    const target = document.elementFromPoint(...places[0][0]);
    Element.prototype.setPointerCapture = () => {};
    places.forEach((fingers, step) => fingers.forEach(([clientX, clientY], pointerId) => {
        const event = { bubbles: true, pointerType: "touch", pointerId, clientX, clientY };
        target.dispatchEvent(new PointerEvent(step ? "pointermove" : "pointerdown", event));
    }));
}"""


def launch(playwright):
    chromium = next(filter(None, map(shutil.which, CHROMIUM_NAMES)), None)
    if chromium and os.environ.get("SAMEHAND_TEST_BROWSER") != "firefox":
        return playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
    if sys.platform != "linux":
        subprocess.run([sys.executable, "-m", "playwright", "install", "--only-shell", "chromium"], check=True)
        return playwright.chromium.launch(args=CHROMIUM_FLAGS)
    folder = installed_firefox()
    return playwright.firefox.launch(
        channel="moz-firefox",
        executable_path=folder / "bin" / "firefox",
        env=os.environ | {"LD_LIBRARY_PATH": str(folder / "lib")},
    )


def installed_firefox():
    from rattler import VirtualPackage, install, solve

    async def fetch():
        records = await solve(["conda-forge"], FIREFOX_PACKAGES, virtual_packages=VirtualPackage.detect())
        await install(records, folder, show_progress=False)

    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "samehand", "test-firefox")
    if not (folder / "complete").exists():
        with ThreadPoolExecutor(1) as pool:  # playwright has this thread's event loop
            pool.submit(asyncio.run, fetch()).result()
        (folder / "complete").touch()
    return folder


def drop(tab, *paths):
    """Drag files or folders onto the page. Only Chromium takes a real drag from a test; others get its event."""
    tab.locator("h1").first.wait_for(state="attached")
    if tab.context.browser.browser_type.name == "chromium":
        session = tab.context.new_cdp_session(tab)
        data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
        for type_ in ("dragEnter", "dragOver", "drop"):
            session.send("Input.dispatchDragEvent", {"type": type_, "x": 8, "y": 200, "data": data})
    else:
        hand_over(tab, "drop", *paths)


def hand_over(tab, type_, *paths):
    """A drop or a paste, as an event that the test makes."""
    files = {file.relative_to(path.parent).as_posix(): file for path in paths for file in (path, *path.rglob("*"))}
    contents = [[name, base64.b64encode(file.read_bytes()).decode()] for name, file in files.items() if file.is_file()]
    tab.evaluate(HAND_OVER, [type_, contents])


def touch(tab, places):
    """Put fingers down and move them. Each of `places` has an (x, y) for every finger."""
    if tab.context.browser.browser_type.name != "chromium":
        return tab.evaluate(TOUCH, places)
    session = tab.context.new_cdp_session(tab)
    session.send("Emulation.setTouchEmulationEnabled", {"enabled": True, "maxTouchPoints": len(places[0])})
    for step, fingers in enumerate(places):
        points = [{"x": x, "y": y} for x, y in fingers]
        session.send("Input.dispatchTouchEvent", {"type": "touchMove" if step else "touchStart", "touchPoints": points})
