"""The array compiler behind `sot`, imported as `sot_kernels`. Private: nothing here is a stable interface."""
