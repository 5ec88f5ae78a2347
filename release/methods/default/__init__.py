"""The default method: rounds in which one party specializes one of its columns, then a fill."""
