"""Helpers for the Primer's `answer_by_dispatch` samples."""
