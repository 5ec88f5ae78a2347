"""What any job costs: one measurement, a sweep over sizes, and its plot."""
