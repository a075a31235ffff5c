from .index import Index
from .matching import parse, ranked


class HelpCentre:
    def __init__(self):
        self.index = Index()
        self.cache = {}

    def save(self, key, text):
        """Add an article, or replace the one with this key."""
        self.index.add(key, text)
        self.forget(key)

    def delete(self, key):
        self.index.remove(key)
        self.forget(key)

    def forget(self, key):
        self.cache = {search: keys for search, keys in self.cache.items() if key not in keys}

    def search(self, text, limit=None):
        search = parse(text)
        if search not in self.cache:
            self.cache[search] = ranked(self.index, search)[:limit]
        return self.cache[search]
