"""Is it the same hand? The mutual information test, calibration and verdicts."""
