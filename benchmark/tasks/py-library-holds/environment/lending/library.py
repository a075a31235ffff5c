from collections import defaultdict

from .members import Members
from .stock import LendingError, Title

LOAN_DAYS = 21


class Library:
    def __init__(self):
        self.today = 0
        self.titles = defaultdict(Title)
        self.members = Members()

    def advance(self, days):
        self.today += days

    def add_copies(self, title, count=1):
        self.titles[title].copies += count

    def available(self, title):
        return self.titles[title].free()

    def block(self, member):
        self.members.blocked.add(member)

    def unblock(self, member):
        self.members.blocked.discard(member)

    def borrow(self, member, title):
        self.members.check(member)
        stock = self.titles[title]
        if member in stock.loans or stock.free() == 0:
            raise LendingError(f"cannot lend {title}")
        stock.loans[member] = self.today + LOAN_DAYS
        return stock.loans[member]

    def renew(self, member, title):
        self.members.check(member)
        stock = self._lent(member, title)
        stock.loans[member] += LOAN_DAYS
        return stock.loans[member]

    def give_back(self, member, title):
        del self._lent(member, title).loans[member]

    def _lent(self, member, title):
        if member not in self.titles[title].loans:
            raise LendingError(f"{member} does not have {title}")
        return self.titles[title]
