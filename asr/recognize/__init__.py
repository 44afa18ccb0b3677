"""The model folder and the multi-pass recogniser."""
