"""The back end that compiles a graph to machine code through LLVM."""
