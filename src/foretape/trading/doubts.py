"""Jumps that may be real moves or changes of scale. Only the user can say which, with `--jumps`."""

from collections.abc import Sequence

import numpy as np

from foretape.core.errors import InputError, note, some_of
from foretape.data.panel import Panel
from foretape.data.quality.jumps import Jump, scale_jumps

READINGS = ("real", "split")


def settle_jumps(panel: Panel, readings: str | Sequence[str] | None) -> tuple[Panel, list[Jump]]:
    """The bars without the jumps that the file or the user says are no moves, and the jumps that remain in doubt."""
    jumps = list(scale_jumps(panel))
    chosen = _chosen(panel, jumps, [readings] if isinstance(readings, str) else readings or ())
    false = [jump for jump in jumps if chosen.get(jump) == "split"]
    if false:
        names = some_of([_name(panel, jump) for jump in false])
        note(f"A split or a change of unit is no gain or loss, so these jumps are taken out: {names}.")
    return without_jumps(panel, false), [jump for jump in jumps if jump not in chosen]


def without_jumps(panel: Panel, jumps: Sequence[Jump]) -> Panel:
    """Later prices go onto the scale of the earlier ones, so that no jump changes what came before it."""
    if not jumps:
        return panel
    steps = np.zeros(len(panel))
    steps[[jump.row for jump in jumps]] = [jump.step for jump in jumps]
    price = panel.column("price").copy()
    for _, rows in panel.segments():
        price[rows] *= np.exp(-steps[rows].cumsum())
    return panel.with_columns({"adj_close": price})


def refusal(panel: Panel, doubts: Sequence[Jump]) -> InputError:
    jump, price = doubts[0], panel.column("price")
    symbol, date = _place(panel, jump)
    message = (
        f"{symbol} jumps to {price[jump.row] / price[jump.before]:.3g} times its price on {date}, as at a split, and "
        "the result depends on whether it was one. Give --jumps split if it was a split or a change of unit, or "
        "--jumps real if a holder gained or lost that much."
    )
    if len(doubts) > 1:
        message += (
            f" The same goes for {some_of([_name(panel, other) for other in doubts[1:]])}. To settle one alone, "
            f"add --jumps '{_name(panel, jump)}=real' or =split."
        )
    return InputError(message)


def jump_caution(panel: Panel, doubts: Sequence[Jump]) -> str:
    """For a result that rests on ranks, which a few jumps hardly move."""
    names = some_of([_name(panel, jump) for jump in doubts])
    return f"These jumps look like splits, and count as real moves unless you give --jumps split: {names}."


def _chosen(panel: Panel, jumps: Sequence[Jump], readings: Sequence[str]) -> dict[Jump, str]:
    """A reading that names a jump comes first, then the file's proof, and then a reading for all."""
    by_name = {_name(panel, jump): jump for jump in jumps}
    for_all, named = set(), {}
    for text in readings:
        name, _, reading = str(text).rpartition("=")
        if (reading := reading.strip().lower()) not in READINGS:
            raise InputError(f"--jumps is {text!r}; give real, split, or one jump's reading as SYMBOL@DATE=real.")
        if not name:
            for_all.add(reading)
        elif name in by_name:
            named[by_name[name]] = reading
        else:
            found = f"Those that do: {some_of(list(by_name))}." if by_name else "None does; leave it out."
            raise InputError(f"--jumps names {name}, but no jump there looks like a split. {found}")
    if len(for_all) > 1:
        raise InputError("--jumps is both real and split. Give one, and name the exceptions as SYMBOL@DATE=real.")
    chosen = dict.fromkeys(jumps, for_all.pop()) if for_all else {}
    return chosen | {jump: "split" for jump in jumps if jump.is_proved} | named


def _place(panel: Panel, jump: Jump) -> tuple[str, str]:
    return panel.symbols[panel.symbol_index[jump.row]], panel.clock.text(int(panel.time[jump.row]))


def _name(panel: Panel, jump: Jump) -> str:
    return "@".join(_place(panel, jump))
