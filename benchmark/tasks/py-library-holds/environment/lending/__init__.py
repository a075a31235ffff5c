from .library import Library
from .stock import LendingError

__all__ = ["LendingError", "Library"]
