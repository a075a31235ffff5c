from dataclasses import dataclass


@dataclass(frozen=True)
class Issue:
    path: tuple
    code: str
    message: str

    @property
    def location(self):
        text = ""
        for part in self.path:
            if isinstance(part, int):
                text += f"[{part}]"
            else:
                text += f".{part}" if text else part
        return text if self.path else "(root)"

    def __str__(self):
        return f"{self.location}: {self.message}"
