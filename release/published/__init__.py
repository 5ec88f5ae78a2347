"""A finished release: its files, its report, and how well a model learns from it."""
