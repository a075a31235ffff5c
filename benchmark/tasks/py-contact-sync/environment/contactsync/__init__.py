from .feed import Feed
from .phone import Phone
from .server import Server

__all__ = ["Feed", "Phone", "Server"]
