"""A view of any drawing of nodes, edges and clusters."""
