from html import escape

from .lexer import TemplateError
from .syntax import For, If, Text, Value, parse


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
        elif isinstance(node, For):
            items = lookup(data, node.path)
            if items is not None and not isinstance(items, (list, tuple)):
                raise TemplateError(f"not a list: {'.'.join(node.path)}", node.line)
            if not items:
                yield from emit(node.otherwise, data)
            for index, item in enumerate(items or (), 1):
                loop = {"index": index, "first": index == 1, "last": index == len(items)}
                yield from emit(node.body, {**data, node.name: item, "loop": loop})


def render(source, data):
    return "".join(emit(parse(source), data))


def names(nodes):
    for node in nodes:
        if not isinstance(node, Text):
            yield node.path[0]
        if isinstance(node, If):
            yield from names(node.body + node.otherwise)
        if isinstance(node, For):
            yield from (name for name in names(node.body) if name not in (node.name, "loop"))
            yield from names(node.otherwise)


def variables(source):
    """The top-level names that a template reads, sorted."""
    return sorted(set(names(parse(source))))
