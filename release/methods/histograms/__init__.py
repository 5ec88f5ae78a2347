"""The default method when only one party holds the class: it selects from noisy histograms by class."""
