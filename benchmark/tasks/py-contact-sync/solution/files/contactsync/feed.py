from collections import namedtuple

Page = namedtuple("Page", "changes cursor more")


class Feed:
    def __init__(self, server):
        self.server = server

    def page(self, cursor, size):
        """The changes after the cursor, which is None at first."""
        since = int(cursor or 0)
        newer = [record for record in self.server.records.values() if record.revision > since]
        newer.sort(key=lambda record: record.revision)
        changes = newer[:size]
        position = changes[-1].revision if changes else since
        return Page(changes, str(position), len(newer) > size)
