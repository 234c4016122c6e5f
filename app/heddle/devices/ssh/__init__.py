"""Other machines: the list of hosts, setting the agent up there, and the connection to it."""
