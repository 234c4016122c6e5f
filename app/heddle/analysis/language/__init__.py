"""A client of clangd, and the flags that make it read each model as the build does."""
