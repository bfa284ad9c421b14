"""What a model file may hold from this package."""

from foretape.nets.settings import LossCurve, Training

SAVED = {"training": Training, "loss_curve": LossCurve}
