"""From outlines to a signature: one vector for the hand of a page."""
