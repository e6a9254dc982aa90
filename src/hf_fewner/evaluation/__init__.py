"""Span scores, the episode protocol and the error report."""
