"""Errors, protocols, parallel work and the model file."""
