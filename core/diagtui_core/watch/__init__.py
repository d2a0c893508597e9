"""What the user watches: subjects, how they are found, and the board that reads them in turn."""
