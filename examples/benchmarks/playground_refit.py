"""Milliseconds from a click or a key in the playground to the new picture, on 200 points with the RBF kernel.

It needs the extra `playground`, playwright, and a Chromium on the PATH.
"""

import os
import shutil
import socket
import statistics
import subprocess
import sys
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

NOTEBOOK = Path(__file__).parents[1] / "playground.py"
FLAGS = """--no-sandbox --disable-gpu --disable-background-networking --disable-component-update --disable-sync
--no-first-run"""
STOPWATCH = """() => {
    window.watch = {};
    for (const kind of ["click", "keydown"]) addEventListener(kind, () => (watch.start = performance.now()), true);
}"""
STOP_ON_LOAD = """image => {
    watch.end = 0;
    image.onload = () => requestAnimationFrame(() => (watch.end = performance.now()));
}"""


def measure(page):
    image = page.locator("img[alt^='The points']")
    image.wait_for(timeout=120_000)
    for menu, choice in [(0, "two moons, 200 points"), (2, "rbf")]:
        page.locator("select").nth(menu).select_option(choice)
        page.wait_for_timeout(3000)
    page.evaluate(STOPWATCH)

    def timed(action, *arguments, **options):
        image.evaluate(STOP_ON_LOAD)
        action(*arguments, **options)
        page.wait_for_function("watch.end > 0", polling=300)
        return page.evaluate("watch.end - watch.start")

    clicks = [timed(image.click, position={"x": 60 + 30 * k, "y": 60}) for k in range(10)]
    page.get_by_role("slider").first.focus()
    slides = [timed(page.keyboard.press, key) for key in ["ArrowRight"] * 5 + ["ArrowLeft"] * 5]
    for name, times in [("a new point", clicks), ("another C", slides)]:
        print(f"{name:12} median {statistics.median(times):4.0f} ms, worst {max(times):4.0f} ms")


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


with socket.create_server(("127.0.0.1", 0)) as spare:
    port = spare.getsockname()[1]
command = [sys.executable, "-m", "marimo", "run", NOTEBOOK, "--headless", "--host", "127.0.0.1", "--port", str(port)]
with subprocess.Popen(
    command, env=os.environ | {"MARIMO_SERVER_SKIP_UPDATE_CHECK": "1"}, stdout=subprocess.DEVNULL
) as server:
    try:
        while server.poll() is None and not is_listening(port):
            time.sleep(0.3)
        with sync_playwright() as playwright:
            local_only = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=[*FLAGS.split(), local_only]
            )
            page = browser.new_page(viewport={"width": 1500, "height": 1000})
            page.goto(f"http://127.0.0.1:{port}")
            measure(page)
    finally:
        server.terminate()
