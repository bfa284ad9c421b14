"""What a model file may hold from this package."""

from foretape.features.computing import Features

SAVED = {"features": Features}
