"""From the Op model to files: one module per output, then formatting and writing."""
