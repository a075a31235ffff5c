from dataclasses import dataclass, replace


@dataclass(frozen=True, eq=False)
class Query:
    table: str
    columns: tuple = ("*",)
    filters: tuple = ()
    ordering: tuple = ()
    window: tuple = ()

    def __post_init__(self):
        object.__setattr__(self, "columns", tuple(self.columns))

    def __eq__(self, other):
        return self.build() == other.build() if isinstance(other, Query) else NotImplemented

    def __hash__(self):
        sql, params = self.build()
        return hash((sql, *params))

    def where(self, column, value):
        """The value is a scalar, None, or a list of scalars."""
        if value is None:
            condition = (f"{column} IS NULL", ())
        elif isinstance(value, list):
            condition = (f"{column} IN ({', '.join('?' * len(value))})" if value else "1 = 0", tuple(value))
        else:
            condition = (f"{column} = ?", (value,))
        return replace(self, filters=(*self.filters, condition))

    def order_by(self, column, descending=False):
        return replace(self, ordering=tuple({**dict(self.ordering), column: descending}.items()))

    def limit(self, count, offset=0):
        if count < 0 or offset < 0:
            raise ValueError("limit and offset must not be negative")
        return replace(self, window=(count, offset))

    def build(self):
        sql = f"SELECT {', '.join(self.columns)} FROM {self.table}"
        if self.filters:
            sql += " WHERE " + " AND ".join(test for test, _ in self.filters)
        if self.ordering:
            sql += " ORDER BY " + ", ".join(name + " DESC" * down for name, down in self.ordering)
        if self.window:
            count, offset = self.window
            sql += f" LIMIT {count}" + (f" OFFSET {offset}" if offset else "")
        return sql, [value for _, values in self.filters for value in values]
