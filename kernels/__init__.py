"""The array compiler behind `sot`. Private: nothing here is a stable interface."""
