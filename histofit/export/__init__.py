"""Analysis → CSV, JSON and masks, each written whole or not at all."""
