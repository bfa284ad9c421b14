"""Finds the commands, and turns bad input into one line and exit code 2."""

import logging
import os
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

import foretape
from foretape.cli import commands
from foretape.cli.groups import flattened
from foretape.cli.terminal import say
from foretape.core.errors import LOG, InputError

BAD_INPUT, INTERRUPTED = 2, 130


def build() -> typer.Typer:
    app = typer.Typer(pretty_exceptions_enable=False, context_settings={"help_option_names": ["-h", "--help"]})
    app.callback(invoke_without_command=True)(_root)
    for module in pkgutil.iter_modules(commands.__path__):
        app.command()(flattened(getattr(import_module(f"{commands.__name__}.{module.name}"), module.name)))
    return app


def run(arguments: Sequence[str] | None = None) -> int:
    """Run one command line, and return its exit code."""
    notes = _Notes()
    LOG.addHandler(notes)
    try:
        code = build()(arguments, prog_name="foretape", standalone_mode=False)
        sys.stdout.flush()
        return int(code or 0)
    except InputError as error:
        say(f"Error: {error}")
    except typer.TyperException as error:
        say(f"Error: {error.format_message()} See --help.")
    except (KeyboardInterrupt, typer.Abort):
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it flushes at exit
        return 0
    finally:
        LOG.removeHandler(notes)
    return BAD_INPUT


def main() -> None:
    # JAX reads these when it is imported, which most commands never do.
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "foretape" / "jax"
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    sys.exit(run())


def _root(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False
) -> None:
    """Trends, anomalies and forecasts for a file of prices, and whether they beat a simple baseline.

    Start with: foretape report prices.csv
    """
    if version or context.invoked_subcommand is None:
        typer.echo(f"foretape {foretape.__version__}" if version else context.get_help())
        raise typer.Exit


class _Notes(logging.Handler):
    """Prints each note once, however many folds or models raise it."""

    def __init__(self) -> None:
        super().__init__()
        self._said: dict[str, None] = {}

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._said:
            say(f"Note: {message}")
            self._said[message] = None
            if len(self._said) > 1000:  # a live process must not grow
                del self._said[next(iter(self._said))]
