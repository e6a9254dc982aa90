"""Trainers, their arguments and adaptation to a support set."""
