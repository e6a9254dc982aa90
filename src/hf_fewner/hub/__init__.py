"""Model folders and benchmark datasets."""
