"""Builds the commands, and turns bad input into one line and exit code 2."""

import errno
import gc
import inspect
import os
import sys
from collections.abc import Sequence
from functools import cache, wraps
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from foretape.cli.catalogue import command_names, function_of
from foretape.cli.options.config import defaults_from
from foretape.cli.options.groups import flattened
from foretape.cli.options.named_files import NamedFiles
from foretape.cli.render.help import command_help, reference, root_help
from foretape.cli.render.provenance import Notes, running
from foretape.cli.render.terminal import say
from foretape.core.compiling import use_jax_cache
from foretape.core.errors import LOG, InputError, WriteError, keeping_flags, suggestion
from foretape.core.files import guarded_by
from foretape.core.gpus import use_safe_gpu_defaults
from foretape.core.keywords import with_flags
from foretape.core.version import __version__

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130
OBJECTS_A_COLLECTION = 100_000  # at Python's own rate, a tenth of start-up goes on looking for garbage in new modules


class _Command(TyperCommand):
    def get_help(self, ctx: Any) -> str:
        return command_help(self)

    def invoke(self, ctx: Any) -> Any:
        try:
            with guarded_by(NamedFiles(ctx).require_sole_use), running(ctx):
                return super().invoke(ctx)
        except WriteError:
            raise
        except InputError as error:
            raise InputError(with_flags(str(error), [flag for each in self.params for flag in each.opts])) from error


class _Root(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return command_names()

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name in (names := command_names()):
            return command_named(cmd_name)
        if ctx.resilient_parsing:  # shell completion, which must stay quiet
            return None
        way_out = f"Try: foretape report {cmd_name}" if "." in cmd_name else suggestion(cmd_name, names)
        raise InputError(f"There is no command {cmd_name!r}. {way_out}")

    def get_help(self, ctx: Any) -> str:
        return root_help(self)

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # caught here, since Typer would exit with 1
            return _stop_writing()


@cache
def command_named(name: str) -> Any:
    """A command, with `--config` added."""
    function = flattened(function_of(name))

    def configure(context: typer.Context, path: Path | None) -> Path | None:
        if path is not None and not context.resilient_parsing:
            context.default_map = defaults_from(path, name, command_named)
        return path

    @wraps(function)
    def call(config: Path | None, **values: Any) -> None:
        function(**values)

    option = typer.Option(help="Take options from a TOML file.", is_eager=True, callback=configure)
    kind = Annotated[Path | None, option]
    config = inspect.Parameter("config", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
    call.__signature__ = inspect.Signature([*inspect.signature(function).parameters.values(), config])  # type: ignore[attr-defined]
    call.__annotations__ = {**function.__annotations__, "config": kind}
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command(name, cls=_Command)(call)
    return typer.main.get_command(app)


def build() -> typer.Typer:
    names = {"help_option_names": ["-h", "--help"]}
    app = typer.Typer(cls=_Root, pretty_exceptions_enable=False, rich_markup_mode=None, context_settings=names)
    app.callback(invoke_without_command=True)(_root)
    return app


@keeping_flags()
def run(arguments: Sequence[str] | None = None) -> int:
    """Run one command line, and return its exit code."""
    notes = Notes()
    LOG.addHandler(notes)
    try:
        code = build()(arguments, prog_name="foretape", standalone_mode=False, obj=notes)
        sys.stdout.flush()
        return int(code or 0)
    except InputError as error:
        say(f"Error: {error}")
        return FAILED if isinstance(error, WriteError) else BAD_INPUT
    except typer.TyperException as error:
        say(f"Error: {' '.join(error.format_message().split()).rstrip('.')}. See --help.")
    except KeyboardInterrupt, typer.Abort:
        return INTERRUPTED
    except BrokenPipeError:
        return _stop_writing()
    except OSError as error:
        reason = "standard output is closed" if error.errno == errno.EBADF else error.strerror or error
        say(f"Error: {reason}{f': {error.filename}' if error.filename else ''}.")
        return FAILED
    except MemoryError:
        say("Error: out of memory. Use fewer symbols or bars, or a shorter horizon.")
        return FAILED
    finally:
        LOG.removeHandler(notes)
    return BAD_INPUT


def main() -> None:
    gc.set_threshold(OBJECTS_A_COLLECTION)
    _replace_closed_streams()
    use_jax_cache()
    use_safe_gpu_defaults()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads spin, and take cores from ours
    # TA-Lib imports Polars if it can, which takes 0.15 s. Users' own code may need it, though.
    if not any(word.startswith(("--import", "--config")) for word in sys.argv):
        sys.modules.setdefault("polars", None)  # type: ignore[arg-type]
    code = run()
    try:
        sys.stdout.flush()
    except OSError:  # it has been reported, and Python's own try at exit would change the code to 120
        _stop_writing()
    gc.freeze()  # the collection at exit takes 0.25 s with JAX loaded
    sys.exit(code)


def _replace_closed_streams() -> None:
    """Python makes a closed stream None. In its place input is empty, notes are dropped, and output fails."""
    streams = ("stdin", os.O_RDONLY, "r"), ("stdout", os.O_RDONLY, "w"), ("stderr", os.O_WRONLY, "w")
    for name, access, mode in streams:
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, access), mode, encoding="utf-8"))


def _stop_writing() -> int:
    """A reader such as `head` has had enough, which is no failure."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it flushes at exit
    return 0


def _root(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False
) -> None:
    """Trends, anomalies and forecasts for a file of prices, and whether they beat a simple baseline.

    Example: foretape report prices.csv
    """
    if version or context.invoked_subcommand is None:
        typer.echo(f"foretape {__version__}" if version else context.get_help())
        raise typer.Exit


if __name__ == "__main__":
    sys.stdout.buffer.write(reference(list(map(command_named, command_names()))).encode())
