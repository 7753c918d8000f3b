"""What a trace may assume of the outside world, and how a later call checks that."""
