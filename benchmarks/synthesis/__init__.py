"""Synthetic rows: their accuracy beside central AIM, and their time."""
