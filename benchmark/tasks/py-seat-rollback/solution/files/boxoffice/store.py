from contextlib import contextmanager
from copy import deepcopy

from .journal import ABSENT, Journal


class Store:
    """Holds JSON-like values by key."""

    def __init__(self):
        self.rows = {}
        self.journals = []

    def get(self, key, default=None):
        return deepcopy(self.rows[key]) if key in self.rows else default

    def put(self, key, value):
        self.remember(key)
        self.rows[key] = deepcopy(value)

    def delete(self, key):
        self.remember(key)
        self.rows.pop(key, None)

    def remember(self, key):
        if self.journals:
            self.journals[-1].remember(key, self.rows.get(key, ABSENT))

    def after_commit(self, callback):
        if self.journals:
            self.journals[-1].callbacks.append(callback)
        else:
            callback()

    @contextmanager
    def transaction(self):
        journal = Journal()
        self.journals.append(journal)
        try:
            yield
        except BaseException:
            journal.undo(self.rows)
            raise
        finally:
            self.journals.pop()
        if self.journals:
            self.journals[-1].absorb(journal)
        else:
            for callback in journal.callbacks:
                callback()
