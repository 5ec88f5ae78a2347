"""What privacy costs: one release's ledger and guarantee, and a party's account of all its runs."""
