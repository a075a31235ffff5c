class Refused(Exception):
    pass


def require(condition):
    if not condition:
        raise Refused()


class Ticket:
    def __init__(self, number):
        self.number = number
        self.is_started = self.is_waiting = self.is_closed = self.is_spam = False

    def start(self):
        require(not (self.is_started or self.is_closed or self.is_spam))
        self.is_started = True

    def ask_customer(self):
        require(not (self.is_closed or self.is_spam))
        self.is_waiting = True

    def customer_replied(self):
        self.is_waiting = False
        if not self.is_spam:
            self.is_closed = False

    def close(self):
        require(not self.is_closed)
        self.is_closed = True

    def reopen(self):
        require(self.is_closed and not self.is_spam)
        self.is_closed = False

    def mark_spam(self):
        self.is_spam = True

    def not_spam(self):
        require(self.is_spam)
        self.is_spam = False
