from .centre import HelpCentre

__all__ = ["HelpCentre"]
