"""Aligning recordings of any length with their texts."""
