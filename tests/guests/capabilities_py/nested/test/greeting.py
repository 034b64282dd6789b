"""In a namespace package whose top-level directory contains no file."""

TEXT = "deep"
