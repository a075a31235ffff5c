from .clean import despike, usage
from .read import parse
from .totals import hourly, report, summary

__all__ = ["despike", "hourly", "parse", "report", "summary", "usage"]
