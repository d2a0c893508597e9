"""`--demo`: scripted sessions that pass through the real readers and screens, from memory."""
