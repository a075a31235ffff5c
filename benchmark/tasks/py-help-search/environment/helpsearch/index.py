from collections import Counter

from .words import words


class Index:
    def __init__(self):
        self.postings = {}
        self.counts = {}
        self.lookups = 0

    def add(self, key, text):
        self.counts[key] = Counter(words(text))
        for word in self.counts[key]:
            self.postings.setdefault(word, set()).add(key)

    def remove(self, key):
        for word in self.counts.pop(key, ()):
            self.postings[word].discard(key)

    def containing(self, word):
        self.lookups += 1
        return self.postings.get(word, set())
