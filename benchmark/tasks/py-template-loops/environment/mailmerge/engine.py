from html import escape

from .syntax import If, Text, Value, parse


def lookup(data, path):
    for key in path:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def emit(nodes, data):
    for node in nodes:
        if isinstance(node, Text):
            yield node.text
        elif isinstance(node, Value):
            value = lookup(data, node.path)
            yield "" if value is None else escape(str(value))
        elif isinstance(node, If):
            yield from emit(node.body if lookup(data, node.path) else node.otherwise, data)


def render(source, data):
    return "".join(emit(parse(source), data))


def names(nodes):
    for node in nodes:
        if not isinstance(node, Text):
            yield node.path[0]
        if isinstance(node, If):
            yield from names(node.body + node.otherwise)


def variables(source):
    """The top-level names that a template reads, sorted."""
    return sorted(set(names(parse(source))))
