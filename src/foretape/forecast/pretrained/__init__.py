"""The WaveNet that ships with foretape: its inputs, its file, the model that runs it, and its training."""
