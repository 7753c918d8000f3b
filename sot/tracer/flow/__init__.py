"""The shape of a trace: where it forks, joins, loops and leaves the graph."""
