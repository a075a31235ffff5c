from .units import base_amount, clean


class RecipeError(Exception):
    pass


class Book:
    def __init__(self):
        self._recipes = {}
        self._portions = {}
        self._open = set()

    def define(self, name, serves, lines):
        """lines are (amount, unit, name)."""
        self._recipes[clean(name)] = (serves, list(lines))
        self._portions.clear()

    def needs(self, name, portions):
        """Grams or millilitres of each ingredient."""
        return {item: amount * portions for item, amount in self._portion(clean(name)).items()}

    def _portion(self, name):
        if name in self._portions:
            return self._portions[name]
        if name in self._open:
            raise RecipeError(f"circular recipe: {name}")
        if name not in self._recipes:
            raise RecipeError(f"unknown recipe: {name}")
        self._open.add(name)
        serves, lines = self._recipes[name]
        amounts = {}
        try:
            for amount, unit, item in lines:
                share = base_amount(amount, unit) / serves
                parts = self.needs(item, share) if unit == "portions" else {clean(item): share}
                for ingredient, part in parts.items():
                    amounts[ingredient] = amounts.get(ingredient, 0) + part
        finally:
            self._open.remove(name)
        self._portions[name] = amounts
        return amounts
