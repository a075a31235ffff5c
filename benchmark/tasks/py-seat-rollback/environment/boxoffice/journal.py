class Journal:
    """What one transaction needs in order to commit or to roll back."""

    def __init__(self):
        self.previous = {}
        self.callbacks = []

    def remember(self, key, value):
        self.previous[key] = value

    def absorb(self, inner):
        self.previous.update(inner.previous)
        self.callbacks.extend(inner.callbacks)

    def undo(self, rows):
        for key, value in self.previous.items():
            if value is None:
                rows.pop(key, None)
            else:
                rows[key] = value
