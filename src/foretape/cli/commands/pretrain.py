from pathlib import Path
from typing import Annotated

from foretape.cli.options.execution import Device
from foretape.cli.options.fitting import Seed
from foretape.cli.options.groups import options_under
from foretape.cli.options.sources import EventSource, Source
from foretape.cli.render.terminal import say
from foretape.core.files import require_writable
lazy from foretape.forecast.pretrained import training
lazy from foretape.nets.settings import Training

_model = options_under("Model", show_default=False)


def pretrain(
    source: Source,
    happenings: EventSource,
    _device: Device,
    save: Annotated[Path, _model("The file for the net. Until it is done, FILE.resume keeps the progress.", "FILE")],
    until: Annotated[str | None, _model("Use only the bars before this date, the net's cut-off.", "DATE")] = None,
    steps: Annotated[int | None, _model("Training steps. Default: as many as the net that ships had.")] = None,
    channels: Annotated[int | None, _model("The width of the net. Default: that of the net that ships.")] = None,
    seed: Seed = None,
) -> None:
    """Train a net like that of --model pretrained on your own daily bars.

    Example: foretape pretrain prices/ --until 2024-01-01 --save ours.foretape
    """
    require_writable(save)
    checkpoint = save.with_name(f"{save.name}.resume")
    net = training.pretrain(
        source.read(),
        events=happenings.read(),
        until=until,
        channels=training.CHANNELS if channels is None else channels,
        training=Training(steps=steps, checks=training.CHECKS, patience=training.CHECKS),
        seed=seed or 0,
        checkpoint=checkpoint,
    )
    net.save(save)
    checkpoint.unlink(missing_ok=True)
    say(f"Saved {save}: {net.description}. Use it with --param weights={save}")
