"""From what a user gives as a signal (a formula, a model, a model's name or its file) to values on the bars."""

from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from functools import cached_property, partial
from itertools import count
from typing import Any, final

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.core.errors import InputError, note
from foretape.core.modelfile import load
from foretape.core.protocols import description_of
from foretape.data.closing_times import why_apart
from foretape.data.panel import Panel
from foretape.features.language.program import Program
from foretape.features.language.running import FormulaRun
from foretape.features.language.syntax import shortened
from foretape.trading.catalogue import (
    HORIZON,
    is_model_file,
    kind_of,
    models_named_in,
    named_model,
    signal_names,
    spelled,
)
from foretape.trading.columns import Named, Walking, listed, with_outputs

STRENGTH = "strength"  # a model's signal by degrees, to rank symbols or size positions by


def requests_in(bars: Any, signal: Any) -> tuple[Any, list[Any]]:
    """The bars and a list of signals. One that is a Series or an array becomes a column of the bars."""
    requests = list(signal) if isinstance(signal, list | tuple) else [signal]
    for at, request in enumerate(requests):
        if isinstance(request, pd.Series | np.ndarray):
            values, table = request, bars if isinstance(bars, pd.DataFrame) else pd.DataFrame()
            if isinstance(request, pd.Series) and not request.index.equals(table.index):
                fits = request.index.is_unique and request.index.isin(table.index).all()
                values = request.reindex(table.index) if fits else np.empty(0)
            if values.shape != (len(table),) or table.empty or values.dtype.kind not in "fiub":
                raise InputError(
                    "A Series as a signal needs numbers, and bars that are a DataFrame with the same index. "
                    "Otherwise add it to the bars as a column, and give that column's name."
                )
            requests[at] = name = next(name for n in count(1) if (name := f"signal_{n}") not in table)
            bars = table.assign(**{name: values.astype(float)})
    return bars, requests


@final
class Signals:
    """Turns each request into a formula, and gathers the models that the formulas need."""

    def __init__(self, panel: Panel, models: Any, settings: Mapping[str, Any], horizon: int = HORIZON) -> None:
        """`horizon` is that of the models that are only named, unless the `settings` give one."""
        self._panel, self._settings, self._horizon = panel, dict(settings), horizon
        self._models = [] if models is None else listed(models)
        self._formulas: list[str] = []

    def formula(self, request: Any, output: str) -> str:
        """A formula stays as it is. A model stands for its column `output`, or for its `STRENGTH`."""
        word, names = spelled(request) if isinstance(request, str) else "", signal_names()
        is_column = word in self._panel.columns
        if word in names and not is_column:
            request = self._output(word, named_model(word), output)
        elif word.isalpha() and not is_column and (near := get_close_matches(word, names, 1, 0.85)):
            raise InputError(f"There is no column or model {request!r}. Did you mean {near[0]}?")
        elif is_model_file(request):
            request = load(request)
        if not isinstance(request, str):
            name = self._free_name(kind_of(request))
            self._models.append(Named(name, request))
            request = self._output(name, request, output)
        self._formulas.append(request)
        return str(request)

    def bars(self, walking: Walking) -> Panel:
        """The bars with the outputs of every model."""
        inputs = self._settings.get("inputs") or ()
        if early := models_named_in(inputs, self._panel.columns):
            raise InputError(
                f"An input reads the model {early[0]}, which has no output before the start to learn from. "
                "Write its columns first, from an earlier start, with foretape columns."
            )
        missing = self._only_named()
        # With --model lstm, `forecast.q50` means that model's, and not the default forecaster's.
        of_kind = {kind_of(named.model): named.name for named in reversed(self._models)}
        aliases = {name: of_kind[name] for name in missing if name in of_kind}
        settings = self._settings | {"horizon": self._settings.get("horizon") or self._horizon}
        unnamed = [Named(name, named_model(name, **settings)) for name in missing if name not in aliases]
        models = self._models + unnamed
        options = {"refit": walking.refit, "events": walking.events, **self._settings}
        unused = [name for name, value in options.items() if value is not None and name != "calendar"]
        if unused and not models:
            option = "-f" if unused[0] == "inputs" else f"--{unused[0]}"
            raise InputError(f"{option} is for a model, and this signal is a formula alone. Leave it out.")
        panel = with_outputs(models, self._panel, walking)
        for alias, name in aliases.items():
            own = {key: values for key, values in panel.columns.items() if key.startswith(f"{name}.")}
            panel = panel.with_columns({alias + key.removeprefix(name): values for key, values in own.items()})
        return panel

    def take_spare_inputs(self) -> list[str]:
        """The models' input formulas, if there is no model to read them."""
        return [] if self._models or self._only_named() else list(self._settings.pop("inputs", None) or ())

    @cached_property
    def apart(self) -> str | None:
        """Why the symbols do not close together, if they do not."""
        return why_apart(self._panel, self._settings.get("calendar"))

    def readers(self, formulas: Sequence[str], bars: Panel) -> dict[str, Callable[[], Array]]:
        """For each output of the formulas, a function that works it out, so that they need not all be held at once."""
        program = Program(formulas)
        if (run := FormulaRun(program, bars, resumable=False)).pools_symbols and self.apart:
            late = FormulaRun(program := Program(formulas, late_pools=True), bars, resumable=False)
            if len(late.steps) > len(run.steps):
                note(f"Statistics of other symbols' prices arrive a bar late, since {self.apart}.")
            run = late
        return {output.name: partial(_values, program.only([output]), bars) for output in run.outputs}

    def values(self, formula: str, bars: Panel) -> Array:
        if len(readers := list(self.readers([formula], bars).values())) != 1:
            raise InputError(
                f"{shortened(formula)} has {len(readers)} outputs; a signal needs one. Name one, or add them."
            )
        return readers[0]()

    def _output(self, name: str, model: Any, output: str) -> str:
        if output != STRENGTH:
            return f"{name}.{output}"
        match kind_of(model):
            case "forecast":
                return f"{name}.change" if (self._panel.column("price") < 0).any() else f"{name}.return"
            case "trend":
                return f"{name}.p_up - {name}.p_down"
            case "classifier":
                chances = description_of(model).probability_names
                return " + ".join(f"{name}.{chance}" for chance in chances) + f" - {len(chances) / 2:g}"
        return f"{name}.signal"

    def _only_named(self) -> list[str]:
        """The models that the formulas read, and that were not given."""
        held = [*self._panel.columns, *(f"{named.name}." for named in self._models)]
        found = (name for text in self._formulas if "." in text for name in models_named_in([text], held))
        return list(dict.fromkeys(found))

    def _free_name(self, kind: str) -> str:
        taken = {named.name for named in self._models} | {name.partition(".")[0] for name in self._panel.columns}
        return next(name for name in (kind, *(f"{kind}{n}" for n in range(2, len(taken) + 3))) if name not in taken)


def _values(program: Program, bars: Panel) -> Array:
    return FormulaRun(program, bars, resumable=False).values(bars)[:, 0]
