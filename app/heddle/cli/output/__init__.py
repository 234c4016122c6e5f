"""The results that take many lines to print or to put into JSON."""
