"""The comparison of two groups: its inputs, their measurement, the inference and its result."""
