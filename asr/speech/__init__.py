"""From recordings to segments of speech, a speaker at a time."""
