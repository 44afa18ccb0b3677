"""HMMs and Gaussian mixtures: models, their statistics and their updates."""
