from .disk import Disk
from .sorter import organize

__all__ = ["Disk", "organize"]
