from .mailbox import Inbox

__all__ = ["Inbox"]
