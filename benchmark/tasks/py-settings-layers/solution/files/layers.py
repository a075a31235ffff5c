"""Combines layers of settings. Later layers win, and None removes a key."""

import copy


def merge_into(target, layer):
    for key, value in layer.items():
        if value is None:
            target.pop(key, None)
        elif isinstance(value, dict) and isinstance(target.get(key), dict):
            merge_into(target[key], value)
        else:
            target[key] = copy.deepcopy(value)


def resolve(*layers):
    """Dictionaries are merged key by key. Any other value replaces the one before it."""
    settings = {}
    for layer in layers:
        merge_into(settings, layer)
    return settings


def lookup(settings, path, default=None):
    """The value at a dotted path such as "mail.host"."""
    node = settings
    for key in path.split("."):
        if not isinstance(node, dict) or key not in node:
            return default
        node = node[key]
    return node
