"""A document, and what all of its views share: colours, folds and marks."""
