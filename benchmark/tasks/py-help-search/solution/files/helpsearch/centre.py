from .index import Index
from .matching import parse, ranked


class HelpCentre:
    def __init__(self):
        self.index = Index()
        self.cache = {}

    def save(self, key, text):
        """Add an article, or replace the one with this key."""
        self.index.add(key, text)
        self.cache.clear()

    def delete(self, key):
        self.index.remove(key)
        self.cache.clear()

    def search(self, text, limit=None):
        search = parse(text)
        if search not in self.cache:
            self.cache[search] = ranked(self.index, search)
        return self.cache[search][:limit]
