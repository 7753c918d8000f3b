"""Native code for the operations on Python objects that `ir/objects.py` defines."""
