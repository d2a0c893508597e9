"""A subject is what one row stands for: a goal, a session or a file, with its snapshot."""
