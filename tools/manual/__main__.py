"""Rewrites all that is generated in the manual: the references, and the outputs and pictures in its pages.

python -m tools.manual                 # everything
python -m tools.manual docs/trend.md   # one page
"""

import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from tools.manual.outputs import with_outputs
from tools.manual.pages import PAGES, write_sample_files
from tools.manual.pictures import Camera
from tools.manual.references import REFERENCES


def main(chosen: list[Path]) -> None:
    with TemporaryDirectory() as folder, chdir(folder), Camera() as camera:
        write_sample_files()
        for page in chosen or PAGES:
            print(page.name, flush=True)
            text = REFERENCES[page]() if page in REFERENCES else with_outputs(page.read_text("utf-8"))
            page.write_text(text, "utf-8")
            camera.take_pictures(page)


if __name__ == "__main__":
    main([Path(name).resolve() for name in sys.argv[1:]])
