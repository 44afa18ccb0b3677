"""Training from long recordings: a first model, alignment, and clips that match their text."""
