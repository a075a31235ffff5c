class LendingError(Exception):
    pass


class Title:
    def __init__(self):
        self.copies = 0
        self.loans = {}

    def free(self):
        return self.copies - len(self.loans)
