"""The part of the Python engine that is written in Python. The interpreter calls these three functions."""

from .entry import evaluate, prepare, run

__all__ = ["evaluate", "prepare", "run"]
