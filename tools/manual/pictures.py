"""Takes the picture that follows each `<!-- picture: COMMAND | TITLE -->` from the page that the command writes.

TITLE is part of a chart's title. Without one, the picture is of the top of the page.
"""

import re
import shutil
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

lazy from playwright.sync_api import Page, sync_playwright

from tools.manual.outputs import printed_by

PICTURE = re.compile(r"<!-- picture: (?P<command>.+?)(?: \| (?P<title>.+?))? -->\s*!\[.*?\]\((?P<file>.+?)\)")
SCREEN = {"width": 1000, "height": 1290}
DRAWING_MS = 500


class Camera(ExitStack):
    """Starts Chromium for the first picture, and closes it at the end."""

    @cached_property
    def _tab(self) -> Page:
        driver = self.enter_context(sync_playwright())
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        return browser.new_page(viewport=SCREEN, color_scheme="light")

    def take_pictures(self, page: Path) -> None:
        for picture in PICTURE.finditer(page.read_text("utf-8")):
            printed_by(f"{picture['command']} -o picture.html")
            self._tab.goto(Path("picture.html").resolve().as_uri())
            subject = self._tab
            if picture["title"]:
                subject = self._tab.locator("figure:visible", has_text=picture["title"]).first
                subject.scroll_into_view_if_needed()  # a chart is drawn once it is in view
                subject.locator(".plot svg, .plot canvas").first.wait_for()
            self._tab.wait_for_timeout(DRAWING_MS)
            subject.screenshot(path=page.parent / picture["file"])
