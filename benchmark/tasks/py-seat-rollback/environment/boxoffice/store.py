from contextlib import contextmanager

from .journal import Journal


class Store:
    """Holds JSON-like values by key."""

    def __init__(self):
        self.rows = {}
        self.journals = []

    def get(self, key, default=None):
        return self.rows.get(key, default)

    def put(self, key, value):
        if self.journals:
            self.journals[-1].remember(key, self.rows.get(key))
        self.rows[key] = value

    def delete(self, key):
        self.rows.pop(key, None)

    def after_commit(self, callback):
        if self.journals:
            self.journals[0].callbacks.append(callback)
        else:
            callback()

    @contextmanager
    def transaction(self):
        journal = Journal()
        self.journals.append(journal)
        try:
            yield
        except Exception:
            journal.undo(self.rows)
            raise
        finally:
            self.journals.pop()
        if self.journals:
            self.journals[-1].absorb(journal)
        else:
            for callback in journal.callbacks:
                callback()
