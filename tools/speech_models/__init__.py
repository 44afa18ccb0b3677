"""The parts of tools/build_speech_models.py."""
