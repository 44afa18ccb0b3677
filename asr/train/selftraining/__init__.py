"""Training on speech that the recogniser transcribes itself."""
