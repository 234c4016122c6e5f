"""The command line: what every command shares. The commands are in `commands`."""
