"""Which session logs exist, and which of them the user allows diagtui to open."""
