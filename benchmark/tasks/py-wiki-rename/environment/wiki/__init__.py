from .store import Wiki
from .titles import WikiError

__all__ = ["Wiki", "WikiError"]
