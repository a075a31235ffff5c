from .records import dump, load
from .ticket import Refused, Ticket
from .views import label, work_queue

__all__ = ["Refused", "Ticket", "dump", "label", "load", "work_queue"]
