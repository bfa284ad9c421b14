"""From what a user gives as a signal (a formula, a model, a model's name or its file) to values on the bars."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any, final

from foretape.core.arrays import Array
from foretape.core.errors import InputError
from foretape.core.modelfile import load
from foretape.data.panel import Panel
from foretape.features.language.running import FormulaRun
from foretape.features.language.syntax import shortened
from foretape.trading.catalogue import is_model_file, kind_of, models_named_in, named_model, signal_names, spelled
from foretape.trading.columns import Named, Walking, listed, with_outputs


@final
class Signals:
    """Turns each request into a formula, and gathers the models that the formulas need."""

    def __init__(self, panel: Panel, models: Any, settings: Mapping[str, Any]) -> None:
        self._panel, self._settings = panel, settings
        self._models = [] if models is None else listed(models)
        self._formulas: list[str] = []

    def formula(self, request: Any, output: str) -> str:
        """A formula stays as it is. A model stands for its column `output`."""
        word, names = spelled(request) if isinstance(request, str) else "", signal_names()
        is_column = word in self._panel.columns
        if word in names and not is_column:
            request = f"{word}.{output}"
        elif word.isalpha() and not is_column and (near := get_close_matches(word, names, 1, 0.85)):
            raise InputError(f"There is no column or model {request!r}. Did you mean {near[0]}?")
        elif is_model_file(request):
            request = load(request)
        if not isinstance(request, str):
            name = self._free_name(kind_of(request))
            self._models.append(Named(name, request))
            request = f"{name}.{output}"
        self._formulas.append(request)
        return str(request)

    def bars(self, walking: Walking) -> Panel:
        """The bars with the outputs of every model."""
        inputs = self._settings.get("inputs") or ()
        given = [f"{named.name}." for named in self._models]
        if early := models_named_in(inputs, self._panel.columns):
            raise InputError(
                f"An input reads the model {early[0]}, which has no output before the start to learn from. "
                "Write its columns first, from an earlier start, with foretape columns."
            )
        held = [*self._panel.columns, *given]
        missing = dict.fromkeys(
            name for text in self._formulas if "." in text for name in models_named_in([text], held)
        )
        # With --model lstm, `forecast.q50` means that model's, and not the default forecaster's.
        of_kind = {kind_of(named.model): named.name for named in reversed(self._models)}
        aliases = {name: of_kind[name] for name in missing if name in of_kind}
        unnamed = [Named(name, named_model(name, **self._settings)) for name in missing if name not in aliases]
        models = self._models + unnamed
        options = {"refit": walking.refit, "events": walking.events, **self._settings}
        unused = [name for name, value in options.items() if value is not None]
        if unused and not models:
            option = "-f" if unused[0] == "inputs" else f"--{unused[0]}"
            raise InputError(f"{option} is for a model, and this signal is a formula alone. Leave it out.")
        panel = with_outputs(models, self._panel, walking)
        for alias, name in aliases.items():
            own = {key: values for key, values in panel.columns.items() if key.startswith(f"{name}.")}
            panel = panel.with_columns({alias + key.removeprefix(name): values for key, values in own.items()})
        return panel

    def _free_name(self, kind: str) -> str:
        taken = {named.name for named in self._models} | {name.partition(".")[0] for name in self._panel.columns}
        return next(name for name in (kind, *(f"{kind}{n}" for n in range(2, len(taken) + 3))) if name not in taken)


def values_of(formula: str, panel: Panel) -> Array:
    """A formula's one output. What it pools from other symbols' prices arrives a bar late, as they may close later."""
    run = FormulaRun([formula], panel, late_pools=True, resumable=False)
    if len(run.names) != 1:
        raise InputError(
            f"{shortened(formula)} has {len(run.names)} outputs; a signal needs one. Name one, or add them."
        )
    return run.values(panel)[:, 0]
