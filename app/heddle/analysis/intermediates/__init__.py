"""The files that a build made on its way, as text that is linked to the sources."""
