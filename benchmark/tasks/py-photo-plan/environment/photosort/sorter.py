from .naming import candidates, sidecar


def organize(disk):
    counts = {"moved": 0, "deleted": 0}
    for path in disk.paths():
        for target in candidates(path) or ():
            if target == path:
                break
            if not disk.exists(target):
                disk.move(path, target)
                counts["moved"] += 1
            elif disk.read(target) == disk.read(path):
                disk.delete(path)
                counts["deleted"] += 1
            else:
                continue
            if disk.exists(sidecar(path)) and not disk.exists(sidecar(target)):
                disk.move(sidecar(path), sidecar(target))
                counts["moved"] += 1
            break
    return counts
