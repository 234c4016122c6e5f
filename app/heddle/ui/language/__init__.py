"""Language intelligence in the editor. The protocol's state is in heddle.analysis.language."""
