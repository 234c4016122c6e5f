"""An open project and what can be done to it. Both front ends call this."""
