"""Exact numbers: fixed point, seeded streams of randomness, and samplers of noise."""
