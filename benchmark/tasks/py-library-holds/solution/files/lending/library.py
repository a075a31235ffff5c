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
        for _ in range(days):
            self.today += 1
            self._serve()

    def hold(self, member, title):
        stock = self.titles[title]
        if member in stock.loans or member in stock.waiting or member in stock.ready:
            raise LendingError(f"{member} cannot hold {title}")
        stock.waiting.append(member)
        self._serve()

    def cancel(self, member, title):
        stock = self.titles[title]
        if member in stock.waiting:
            stock.waiting.remove(member)
        elif stock.ready.pop(member, None) is None:
            raise LendingError(f"{member} has no hold on {title}")
        self._serve()

    def ready(self, member):
        return {title: stock.ready[member] for title, stock in self.titles.items() if member in stock.ready}

    def _serve(self):
        for stock in self.titles.values():
            stock.serve(self.today, self.members.blocked)

    def add_copies(self, title, count=1):
        self.titles[title].copies += count
        self._serve()

    def available(self, title):
        return self.titles[title].free()

    def block(self, member):
        self.members.blocked.add(member)

    def unblock(self, member):
        self.members.blocked.discard(member)
        self._serve()

    def borrow(self, member, title):
        self.members.check(member)
        stock = self.titles[title]
        if member in stock.loans or (stock.free() == 0 and member not in stock.ready):
            raise LendingError(f"cannot lend {title}")
        stock.ready.pop(member, None)
        stock.loans[member] = self.today + LOAN_DAYS
        return stock.loans[member]

    def renew(self, member, title):
        self.members.check(member)
        stock = self._lent(member, title)
        if stock.eligible(self.members.blocked):
            raise LendingError(f"someone is waiting for {title}")
        stock.loans[member] += LOAN_DAYS
        return stock.loans[member]

    def give_back(self, member, title):
        del self._lent(member, title).loans[member]
        self._serve()

    def _lent(self, member, title):
        if member not in self.titles[title].loans:
            raise LendingError(f"{member} does not have {title}")
        return self.titles[title]
