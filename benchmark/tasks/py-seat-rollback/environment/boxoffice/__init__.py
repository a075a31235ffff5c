from .booking import BookingError, BoxOffice
from .store import Store

__all__ = ["BookingError", "BoxOffice", "Store"]
