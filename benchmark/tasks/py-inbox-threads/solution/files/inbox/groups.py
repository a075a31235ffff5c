class Groups:
    def __init__(self):
        self._parents = {}

    def find(self, item):
        while self._parents.get(item, item) != item:
            item = self._parents[item]
        return item

    def join(self, item, other):
        if self.find(item) != self.find(other):
            self._parents[self.find(item)] = self.find(other)
