"""Meeting the partner: agreeing on the spec and matching rows, on one machine or between two hosts."""
