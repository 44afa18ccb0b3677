"""Recordings, utterances and the corpus layouts that list them."""
