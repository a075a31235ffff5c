class Phone:
    def __init__(self):
        self.contacts = {}
        self.cursor = None

    def sync(self, feed, size=50):
        """Fetch and apply what is new. feed.page may raise ConnectionError."""
        while True:
            page = feed.page(self.cursor, size)
            for change in page.changes:
                self.apply(change)
            self.cursor = page.cursor
            if not page.more:
                break

    def apply(self, change):
        if change.deleted:
            self.contacts.pop(change.key, None)
        else:
            self.contacts[change.key] = dict(change.fields)
