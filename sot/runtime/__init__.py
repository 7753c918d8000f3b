"""The shim: picks generated code by its guards, and drives a frame across breaks."""
