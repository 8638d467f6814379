"""Image → Histogram: channels, regions, bin edges and counts."""
