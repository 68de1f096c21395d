"""From outlines to graphemes, and from graphemes to tokens."""
