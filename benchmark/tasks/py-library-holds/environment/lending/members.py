from .stock import LendingError


class Members:
    def __init__(self):
        self.blocked = set()

    def check(self, member):
        if member in self.blocked:
            raise LendingError(f"{member} is blocked")
