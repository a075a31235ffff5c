ABSENT = object()


class Journal:
    """What one transaction needs in order to commit or to roll back."""

    def __init__(self):
        self.previous = {}
        self.callbacks = []

    def remember(self, key, value):
        self.previous.setdefault(key, value)

    def absorb(self, inner):
        for key, value in inner.previous.items():
            self.remember(key, value)
        self.callbacks.extend(inner.callbacks)

    def undo(self, rows):
        for key, value in self.previous.items():
            if value is ABSENT:
                rows.pop(key, None)
            else:
                rows[key] = value
