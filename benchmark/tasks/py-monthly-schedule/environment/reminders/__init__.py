from .agenda import between
from .rules import describe, parse

__all__ = ["between", "describe", "parse"]
