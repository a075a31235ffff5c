from .ticket import Status, Ticket

OLD_FLAGS = {"is_started": Status.ACTIVE, "is_waiting": Status.WAITING, "is_closed": Status.CLOSED, "is_spam": Status.SPAM}


def dump(ticket):
    beneath = sorted(status.value for status in ticket.reached - {ticket.status})
    return {"number": ticket.number, "status": ticket.status.value, "beneath": beneath}


def load(record):
    ticket = Ticket(record["number"])
    if "status" in record:
        ticket.reached.update(map(Status, [record["status"], *record["beneath"]]))
    else:
        ticket.reached.update(status for flag, status in OLD_FLAGS.items() if record.get(flag))
    return ticket
