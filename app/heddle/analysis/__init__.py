"""What can be learnt from sources and from what a build made."""
