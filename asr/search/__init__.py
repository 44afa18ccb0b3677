"""Beam search and forced alignment."""
