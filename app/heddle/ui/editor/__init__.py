"""The code editor, its tabs and the Problems list."""
