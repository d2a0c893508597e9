"""The dashboard. Imports run one way: the app, then screens, then widgets, then the values that they show."""
