"""The option panel."""
