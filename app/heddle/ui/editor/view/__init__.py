"""The widget that shows a document: its painting, gutters and keys."""
