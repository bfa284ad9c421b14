"""The score of a `novel` detector: how far a bar goes beyond all that its symbol has shown."""

from typing import final

import numpy as np

from foretape.anomaly.parts import Parts
from foretape.anomaly.recipe import Recipe
from foretape.anomaly.scoring import Check, Scores
from foretape.core.arrays import Array


@final
class NoveltyRun:
    def __init__(self, recipe: Recipe, checks: tuple[Check, ...], symbols: int) -> None:
        self.checks = checks

    def feed(self, parts: Parts, scores: Scores, offsets: Array) -> Scores:
        return scores
