"""Functions that rearrange elements without computing any."""
