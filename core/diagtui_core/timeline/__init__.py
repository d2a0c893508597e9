"""Events in order, state folded from them, and the ways of moving through them."""
