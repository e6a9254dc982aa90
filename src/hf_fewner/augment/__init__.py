"""GPDA: finding unlabelled sentences that resemble the labelled ones, and giving them labels."""
