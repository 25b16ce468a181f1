"""A module for each command, from counts to a DataFrame."""
