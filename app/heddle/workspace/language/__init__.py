"""What clangd can tell about a project's code."""
