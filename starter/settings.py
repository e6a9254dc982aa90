"""How the finished starter uses its weights. The values were chosen on dev data, and play no part in its training."""

PREDICTING = {
    "description_weight": 2.0,
    "span_affinity": 8.0,
    "neutral_similarity": 0.6,
    "related_similarity": 0.7,
    "memory_margin": 0.2,
    # From `python -m starter.calibrate`.
    "calibration": [1.66, 1.65, 0.33],
}
