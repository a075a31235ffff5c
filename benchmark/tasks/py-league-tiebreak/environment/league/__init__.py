from .matches import Match
from .promotion import promoted
from .table import standings

__all__ = ["Match", "promoted", "standings"]
