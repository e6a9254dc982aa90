"""The fewner command."""
