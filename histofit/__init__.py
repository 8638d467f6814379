"""Smooth and fit image histograms."""
