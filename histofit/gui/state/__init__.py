"""What the window holds, and the work that keeps its results up to date."""
