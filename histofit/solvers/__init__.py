"""Counts → Fit."""
