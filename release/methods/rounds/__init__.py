"""The default method when both parties hold the class: rounds of specialization, and then a fill."""
