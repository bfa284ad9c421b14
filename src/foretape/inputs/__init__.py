"""The typed input schema that is saved with a model, and the arrays that it describes."""
