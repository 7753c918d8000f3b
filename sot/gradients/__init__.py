"""`sot.grad` and its relatives. Only `api.py` is loaded before their first use."""
