"""Curve → peaks, thresholds and phases."""
