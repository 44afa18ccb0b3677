"""Pronunciations: dictionaries, rules and grapheme-to-phoneme conversion."""
