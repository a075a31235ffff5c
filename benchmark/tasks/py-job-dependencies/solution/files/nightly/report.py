def summary(results):
    problems = [result for result in results if result.status == "failed"]
    statuses = [result.status for result in results]
    counts = [(status, statuses.count(status)) for status in ("ok", "failed", "skipped")]
    headline = ", ".join(f"{count} {label}" for label, count in counts if count) or "nothing to do"
    return "\n".join([headline] + [f"{result.name}: {result.detail}" for result in problems])
