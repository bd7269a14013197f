"""Helpers for the Primer's `verify` samples."""
