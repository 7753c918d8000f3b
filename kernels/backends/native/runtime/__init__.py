"""Native services that generated code calls, each compiled on first use."""
