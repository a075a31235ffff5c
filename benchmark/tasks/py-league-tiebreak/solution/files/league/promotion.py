class PlayoffNeeded(Exception):
    def __init__(self, teams):
        super().__init__(f"playoff needed: {', '.join(teams)}")
        self.teams = teams


def promoted(table, places):
    if 0 < places < len(table) and table[places - 1].rank == table[places].rank:
        raise PlayoffNeeded(sorted(row.team for row in table if row.rank == table[places].rank))
    return [row.team for row in table[:places]]
