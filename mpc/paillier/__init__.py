"""Paillier keys: their public shape, making them, and fast encryption with tables of powers."""
