"""Running a program that has host code, and judging what it printed and offloaded."""
