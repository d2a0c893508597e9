"""What there is to watch on this machine, what is missing, and the next step for each gap."""
