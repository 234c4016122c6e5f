"""A project's files: listing them, and finding and replacing text in them."""
