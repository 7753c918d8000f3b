"""Reading and writing mutable objects, whether the trace made them or they come from outside."""
