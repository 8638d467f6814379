"""The controls and tables around the plot."""
