from collections import namedtuple

Page = namedtuple("Page", "changes cursor more")


class Feed:
    def __init__(self, server):
        self.server = server

    def page(self, cursor, size):
        """The changes after the cursor, which is None at first."""
        since = int(cursor or 0)
        newer = [record for record in self.server.records.values() if record.changed_at > since]
        newer.sort(key=lambda record: (record.changed_at, record.key))
        changes = newer[:size]
        position = changes[-1].changed_at if changes else 0
        return Page(changes, str(position), len(newer) > size)
