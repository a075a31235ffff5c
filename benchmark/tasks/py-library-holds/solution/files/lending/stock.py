class LendingError(Exception):
    pass


class Title:
    def __init__(self):
        self.copies = 0
        self.loans = {}
        self.waiting = []
        self.ready = {}

    def free(self):
        return self.copies - len(self.loans) - len(self.ready)

    def eligible(self, blocked):
        return [member for member in self.waiting if member not in blocked]

    def serve(self, today, blocked):
        self.ready = {member: last for member, last in self.ready.items() if last >= today}
        for member in self.eligible(blocked)[: self.free()]:
            self.waiting.remove(member)
            self.ready[member] = today + 3
