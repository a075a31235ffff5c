from .records import dump, load
from .ticket import Refused, Status, Ticket
from .views import label, work_queue

__all__ = ["Refused", "Status", "Ticket", "dump", "label", "load", "work_queue"]
