"""Widgets. They draw runs of plain text with a tone, so nothing from a file is ever parsed as markup."""
