"""Chromium and Firefox behind the few calls that the page tests need. Both use the dark theme."""

import base64
import json
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

PATIENCE = 180  # seconds


class Chromium:
    def __init__(self, page):
        self._page, self.faults = page, []
        page.set_default_timeout(1000 * PATIENCE)
        page.on("console", lambda message: message.type == "error" and self.faults.append(message.text))
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("request", lambda request: request.is_navigation_request() or self.faults.append(request.url))

    def visit(self, url):
        self._page.goto(url)

    def resize(self, width, height):
        self._page.set_viewport_size({"width": width, "height": height})

    def run(self, function, *arguments):
        return self._page.evaluate(f"given => ({function})(...given)", list(arguments))

    def drag(self, start, end):
        self._page.mouse.move(*start)
        self._page.mouse.down()
        self._page.mouse.move(*end, steps=2)
        self._page.mouse.up()

    def touch(self, *fingers):
        """Each finger is its first and last point."""
        session = self._page.context.new_cdp_session(self._page)
        for kind, when in (("touchStart", 0), ("touchMove", 1), ("touchEnd", None)):
            points = [] if when is None else [{"x": each[when][0], "y": each[when][1]} for each in fingers]
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    def pdf(self):
        return self._page.pdf(format="A4")


class Firefox:
    """Through Marionette, Firefox's own protocol, since Playwright drives only its own builds."""

    faults = ()

    def __init__(self, connection):
        self._stream = connection.makefile("rwb")
        self._receive()
        self._call("NewSession", timeouts={"script": 1000 * PATIENCE})

    def visit(self, url):
        self._call("Navigate", url=url)

    def resize(self, width, height):
        self._call("SetWindowRect", width=width, height=height)

    def run(self, function, *arguments):
        script = f"return ({function})(...arguments)"
        return self._call("ExecuteScript", script=script, args=arguments, sandbox=None)["value"]

    def drag(self, start, end):
        self._act("mouse", (start, end))

    def touch(self, *fingers):
        self._act("touch", *fingers)

    def pdf(self):
        return base64.b64decode(self._call("Print", page={"width": 21, "height": 29.7})["value"])

    def _act(self, kind, *pointers):
        sources = []
        for at, points in enumerate(pointers):
            start, end = ({"type": "pointerMove", "x": round(x), "y": round(y)} for x, y in points)
            steps = [start, {"type": "pointerDown", "button": 0}, end, {"type": "pointerUp", "button": 0}]
            sources.append(
                {"type": "pointer", "id": f"{kind}{at}", "parameters": {"pointerType": kind}, "actions": steps}
            )
        self._call("PerformActions", actions=sources)

    def _call(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%b" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert error is None, error
        return result

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))


@contextmanager
def chromium(folder):
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        yield Chromium(browser.new_page(color_scheme="dark", has_touch=True))


@contextmanager
def firefox(folder):
    settings = {"marionette.port": 0, "layout.css.prefers-color-scheme.content-override": 0}  # any free port; dark
    (folder / "user.js").write_text("".join(f'user_pref("{name}", {value});\n' for name, value in settings.items()))
    program = shutil.which("firefox-esr") or "firefox"
    command, port = [program, "--headless", "--marionette", "--profile", folder], folder / "MarionetteActivePort"
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            deadline = time.monotonic() + PATIENCE
            while not (port.exists() and port.read_text()):
                assert time.monotonic() < deadline and process.poll() is None, "Firefox did not start"
                time.sleep(0.1)
            with socket.create_connection(("127.0.0.1", int(port.read_text())), PATIENCE) as connection:
                yield Firefox(connection)
        finally:
            process.kill()
