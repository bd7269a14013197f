"""Helpers for the Primer's `amplify_one` samples."""
