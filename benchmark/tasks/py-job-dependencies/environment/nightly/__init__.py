from .pipeline import Pipeline, PipelineError
from .report import summary
from .runner import run

__all__ = ["Pipeline", "PipelineError", "run", "summary"]
