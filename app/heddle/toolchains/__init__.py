"""Finding, probing and installing compilers."""
