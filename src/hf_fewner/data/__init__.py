"""Labelled files in and out, and sampling. Nothing here imports torch."""
