"""The one model of an agent: what it did, how it stands, and what is wrong. It knows no format."""
