class Disk:
    def __init__(self, files):
        self._files = dict(files)

    def paths(self):
        return sorted(self._files)

    def exists(self, path):
        return path in self._files

    def read(self, path):
        return self._files[path]

    def move(self, source, target):
        if target in self._files:
            raise FileExistsError(target)
        self._files[target] = self._files.pop(source)

    def delete(self, path):
        del self._files[path]
