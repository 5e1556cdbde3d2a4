"""The one place that wires the parts together, starts them and stops them."""
