from .schema import validate


def invalid_fields(schema, document):
    """The top-level inputs to outline in red, each once, in the order of their errors."""
    paths = [issue.path for issue in validate(schema, document) if issue.code != "unknown"]
    return list(dict.fromkeys(path[0] for path in paths if path and isinstance(path[0], str)))
