from collections import namedtuple

Record = namedtuple("Record", "key fields changed_at deleted revision")


class Server:
    def __init__(self, clock):
        self.clock = clock
        self.records = {}
        self.revision = 0

    def save(self, key, fields):
        """Replace the whole contact. Its fields are strings."""
        self.write(key, dict(fields), False)

    def delete(self, key):
        if key in self.records:
            self.write(key, {}, True)

    def write(self, key, fields, deleted):
        self.revision += 1
        self.records[key] = Record(key, fields, self.clock(), deleted, self.revision)

    def snapshot(self):
        return {key: dict(record.fields) for key, record in self.records.items() if not record.deleted}
