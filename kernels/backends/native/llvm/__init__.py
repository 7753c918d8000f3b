"""Writing LLVM IR as text, and turning that text into machine code."""
