from collections import namedtuple

Record = namedtuple("Record", "key fields changed_at deleted")


class Server:
    def __init__(self, clock):
        self.clock = clock
        self.records = {}

    def save(self, key, fields):
        """Replace the whole contact. Its fields are strings."""
        self.records[key] = Record(key, dict(fields), self.clock(), False)

    def delete(self, key):
        if key in self.records:
            self.records[key] = self.records[key]._replace(fields={}, deleted=True)

    def snapshot(self):
        return {key: dict(record.fields) for key, record in self.records.items() if not record.deleted}
