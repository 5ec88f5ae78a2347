"""Computing on ciphertexts that hold many values: asking and answering, sums, and their layouts."""
