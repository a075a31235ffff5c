from .matches import Match
from .promotion import PlayoffNeeded, promoted
from .table import standings

__all__ = ["Match", "PlayoffNeeded", "promoted", "standings"]
