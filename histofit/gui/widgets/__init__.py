"""Small controls that know nothing of histograms."""
