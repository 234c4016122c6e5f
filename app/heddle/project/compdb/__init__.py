"""Turning a compile_commands.json into targets."""
