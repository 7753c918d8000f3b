"""The tracer's part in derivatives: it marks regions of the graph, for `kernels/derivatives` to differentiate."""
