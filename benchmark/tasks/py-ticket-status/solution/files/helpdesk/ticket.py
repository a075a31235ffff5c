from enum import Enum


class Status(Enum):
    NEW = "new"
    ACTIVE = "active"
    WAITING = "waiting"
    CLOSED = "closed"
    SPAM = "spam"


class Refused(Exception):
    pass


def require(condition):
    if not condition:
        raise Refused()


class Ticket:
    def __init__(self, number):
        self.number = number
        # The status, and those that the ticket can fall back to.
        self.reached = {Status.NEW}

    @property
    def status(self):
        return next(status for status in reversed(Status) if status in self.reached)

    @property
    def live(self):
        return self.status not in (Status.CLOSED, Status.SPAM)

    def start(self):
        require(self.live and Status.ACTIVE not in self.reached)
        self.reached.add(Status.ACTIVE)

    def ask_customer(self):
        require(self.live)
        self.reached.add(Status.WAITING)

    def customer_replied(self):
        self.reached.discard(Status.WAITING)
        if self.status is Status.CLOSED:
            self.reopen()

    def close(self):
        require(Status.CLOSED not in self.reached)
        self.reached.add(Status.CLOSED)

    def reopen(self):
        require(self.status is Status.CLOSED)
        self.reached.remove(Status.CLOSED)

    def mark_spam(self):
        self.reached.add(Status.SPAM)

    def not_spam(self):
        require(self.status is Status.SPAM)
        self.reached.remove(Status.SPAM)
