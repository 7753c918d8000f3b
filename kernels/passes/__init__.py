"""From a graph to a schedule of kernels."""
