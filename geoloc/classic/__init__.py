"""The C program `geoloc`: its feature lines, its model files and its three modes."""

from geoloc.classic.commands import classify, evaluate, train
from geoloc.classic.lines import Lines, read_feature_lines

__all__ = ["Lines", "classify", "evaluate", "read_feature_lines", "train"]
