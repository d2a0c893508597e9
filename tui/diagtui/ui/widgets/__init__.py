"""Widgets. They get values and post messages. They draw plain text with a tone, and never parse markup."""
