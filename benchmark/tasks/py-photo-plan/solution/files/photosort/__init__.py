from .disk import Disk
from .sorter import StalePlan, apply, organize, plan

__all__ = ["Disk", "StalePlan", "apply", "organize", "plan"]
