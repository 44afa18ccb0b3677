"""Explaining errors: reports, diagnostic trees and the vocabulary-size model."""
