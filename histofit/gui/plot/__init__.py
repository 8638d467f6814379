"""The plots, on screen and in exported figures."""
