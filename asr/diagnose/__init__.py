"""Explaining errors: diagnostic trees and the vocabulary-size model."""
