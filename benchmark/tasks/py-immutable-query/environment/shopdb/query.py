class Query:
    def __init__(self, table, columns=("*",)):
        self.table = table
        self.columns = columns
        self.filters = []
        self.ordering = {}
        self.window = None

    def copy(self):
        other = Query(self.table, self.columns)
        other.filters = list(self.filters)
        other.ordering = dict(self.ordering)
        other.window = self.window
        return other

    def where(self, column, value):
        """The value is a scalar, None, or a list of scalars."""
        self.filters.append((column, value))
        return self

    def order_by(self, column, descending=False):
        self.ordering[column] = descending
        return self

    def limit(self, count, offset=0):
        if count < 0 or offset < 0:
            raise ValueError("limit and offset must not be negative")
        self.window = (count, offset)
        return self

    def build(self):
        sql = f"SELECT {', '.join(self.columns)} FROM {self.table}"
        tests, params = [], []
        for column, value in self.filters:
            if value is None:
                tests.append(f"{column} IS NULL")
            elif isinstance(value, list):
                tests.append(f"{column} IN ({', '.join('?' * len(value))})" if value else "1 = 0")
                params.extend(value)
            else:
                tests.append(f"{column} = ?")
                params.append(value)
        if tests:
            sql += " WHERE " + " AND ".join(tests)
        if self.ordering:
            sql += " ORDER BY " + ", ".join(name + " DESC" * down for name, down in self.ordering.items())
        if self.window:
            count, offset = self.window
            sql += f" LIMIT {count}" + (f" OFFSET {offset}" if offset else "")
        return sql, params
