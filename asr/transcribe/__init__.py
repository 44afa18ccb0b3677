"""Transcribing, streaming and aligning recordings of any length, and the bundled model."""
