"""Prints the lowest version that pyproject.toml allows of each library, as pins for pip."""

import tomllib
from pathlib import Path

EXTRAS = ("tune", "cluster", "sklearn")


def requirements():
    project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())["project"]
    return project["dependencies"] + [each for extra in EXTRAS for each in project["optional-dependencies"][extra]]


if __name__ == "__main__":
    print(*(each.replace(">=", "==") for each in requirements()))
