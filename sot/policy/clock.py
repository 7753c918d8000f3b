"""The times that the policy goes by, in seconds."""

import time

now = time.perf_counter
processor = time.process_time  # Over all threads. It stands still while a busy machine runs other processes.
