"""The link to the partner: frames and heartbeats, TLS, and the identities that it trusts."""
