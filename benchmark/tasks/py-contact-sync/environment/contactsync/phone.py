class Phone:
    def __init__(self):
        self.contacts = {}
        self.cursor = None

    def sync(self, feed, size=50):
        """Fetch and apply what is new. feed.page may raise ConnectionError."""
        changes = []
        while True:
            page = feed.page(self.cursor, size)
            changes.extend(page.changes)
            self.cursor = page.cursor
            if not page.more:
                break
        for change in changes:
            self.apply(change)

    def apply(self, change):
        if change.deleted:
            del self.contacts[change.key]
        else:
            self.contacts.setdefault(change.key, {}).update(change.fields)
