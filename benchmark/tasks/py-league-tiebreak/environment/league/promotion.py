def promoted(table, places):
    return [row.team for row in table if row.rank <= places]
