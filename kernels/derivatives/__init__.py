"""Reverse-mode differentiation, from graph to graph. `docs/gradients.md` explains how the modules fit together."""
