from functools import lru_cache

from .naming import candidates, sidecar


class StalePlan(Exception):
    pass


def plan(disk):
    read = lru_cache(maxsize=None)(disk.read)
    origins = {path: path for path in disk.paths()}
    steps = []

    def move(source, target):
        origins[target] = origins.pop(source)
        steps.append(("move", source, target))

    for path in list(origins):
        for target in candidates(path) or ():
            if target == path:
                break
            if target not in origins:
                move(path, target)
            elif read(origins[target]) == read(origins[path]):
                del origins[path]
                steps.append(("delete", path))
            else:
                continue
            if sidecar(path) in origins and sidecar(target) not in origins:
                move(sidecar(path), sidecar(target))
            break
    return steps


def apply(disk, steps):
    present = set(disk.paths())
    for _, source, *target in steps:
        if source not in present or present.intersection(target):
            raise StalePlan(source)
        present.remove(source)
        present.update(target)
    counts = {"moved": 0, "deleted": 0}
    for kind, *paths in steps:
        if kind == "move":
            disk.move(*paths)
            counts["moved"] += 1
        else:
            disk.delete(*paths)
            counts["deleted"] += 1
    return counts


def organize(disk):
    return apply(disk, plan(disk))
