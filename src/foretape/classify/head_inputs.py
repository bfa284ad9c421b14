"""What a classifier reads besides its encoder's state: the bar asked about, other symbols, and the thresholds."""

import numpy as np

from foretape.classify.settings import ClassifierSettings
from foretape.core.arrays import Array
from foretape.core.errors import InputError
from foretape.inputs.running import InputBlock
from foretape.inputs.schema import InputSchema
lazy from foretape.features.language.program import Program


def shared_count(schema: InputSchema) -> int:
    """How many of the last of the schema's shared inputs are read. The panel's means serve volume and range alone."""
    return sum(each.source == "formula" or not schema.transforms[0].wanders for each in schema.layout.shared)


def head_inputs(model: ClassifierSettings, schema: InputSchema, inputs: InputBlock) -> Array:
    """Shaped (origin, input). The last are how far above each threshold the target is expected to be.

    The other inputs are scale-free, and so cannot tell on which side of a threshold a series is.
    """
    thresholds = np.array(model.thresholds)
    if schema.transforms[0].log:
        thresholds = np.log(np.maximum(thresholds + model.is_direction, 1e-300))
    expected = inputs.anchor[:, -1] + (0 if model.is_direction else inputs.last)
    origins = np.arange(len(inputs.origins))
    known = inputs.ahead_of(origins, np.full(len(origins), model.horizon - 1))
    shared = inputs.shared[:, inputs.shared.shape[1] - shared_count(schema) :]
    distances = schema.scaling.squashed((expected - thresholds) / inputs.scale[:, -1])
    return np.concatenate([known, shared, distances], 1, dtype=np.float32)


def require_late_pools(schema: InputSchema) -> None:
    """Other symbols' bars of the same date may not tell a direction. Their prices are late already; volumes are not."""
    if not (schema.shared_formulas and schema.transforms[0].wanders):
        return
    program = Program(schema.shared_formulas, late_pools=True)
    for output in program.outputs:
        steps = program.steps_for([output])
        at_once = [step for step in steps if not (step.function.name == "lag" and step.settings["n"])]
        read = {output.series.slot.source, *(slot.source for step in at_once for slot in step.inputs)}
        if pool := next((step.function.name for step in steps if step.function.pools_symbols and step in read), None):
            raise InputError(
                f"The input {output.name} reads other symbols' bars of the same date, which may close later. "
                f"Only volume and range may be classified from those; write lag({pool}(…), 1)."
            )
