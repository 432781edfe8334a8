"""From the finest cells to nodes, and from nodes to pixels."""
