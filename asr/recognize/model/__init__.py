"""A model, the folder that stores it, and the bundled one."""

from asr.recognize.model.folder import MANIFEST, check_destination, load_model, save_model
from asr.recognize.model.model import Decision, Model

__all__ = ["MANIFEST", "Decision", "Model", "check_destination", "load_model", "save_model"]
