"""Words: sentences, numbers and names made fit to show, and the code map."""
