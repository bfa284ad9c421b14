"""The pages that are written wholly from the source."""

from foretape.cli.app import command_named
from foretape.cli.catalogue import command_names
from foretape.cli.render.help import reference
from foretape.features.reference import reference_page
from tools.manual.api import api_page
from tools.manual.pages import DOCS

REFERENCES = {
    DOCS / "api.md": api_page,
    DOCS / "commands.md": lambda: reference([command_named(name) for name in command_names()]),
    DOCS / "feature-reference.md": reference_page,
}
