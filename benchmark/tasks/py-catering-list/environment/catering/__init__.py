from .book import Book, RecipeError
from .shopping import shopping_list

__all__ = ["Book", "RecipeError", "shopping_list"]
