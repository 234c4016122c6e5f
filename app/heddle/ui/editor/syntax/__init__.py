"""Languages and their lexers. Only `languages` may be imported at start-up: the rest load Pygments."""
