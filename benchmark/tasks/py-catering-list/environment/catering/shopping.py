from collections import Counter

from .units import base_amount, clean


def shopping_list(book, menu, pantry, packs):
    """The number of packs to buy of each ingredient.

    menu is a list of (recipe, whole portions). pantry is a list of (amount, unit, name), one for each
    container on the shelf. packs maps a name to the (amount, unit) of one pack.
    """
    needed = Counter()
    for name, portions in menu:
        needed.update(book.needs(name, portions))
    needed.subtract({name: base_amount(amount, unit) for amount, unit, name in pantry})
    sizes = {clean(name): base_amount(*size) for name, size in packs.items()}
    return {name: amount // sizes[name] + 1 for name, amount in needed.items() if amount > 0}
