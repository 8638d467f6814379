"""Path or array → Image: one file for each family of formats."""
