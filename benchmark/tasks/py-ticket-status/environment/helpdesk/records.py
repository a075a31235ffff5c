from .ticket import Ticket

FLAGS = ("is_started", "is_waiting", "is_closed", "is_spam")


def dump(ticket):
    return {"number": ticket.number, **{flag: True for flag in FLAGS if getattr(ticket, flag)}}


def load(record):
    ticket = Ticket(record["number"])
    for flag in FLAGS:
        setattr(ticket, flag, bool(record.get(flag)))
    return ticket
