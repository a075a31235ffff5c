from .api import respond
from .forms import invalid_fields
from .schema import validate

__all__ = ["invalid_fields", "respond", "validate"]
