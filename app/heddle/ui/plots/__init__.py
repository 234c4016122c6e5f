"""Small plots, painted with QPainter."""
