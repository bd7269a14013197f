"""Helpers for the Primer's `debate` samples."""
