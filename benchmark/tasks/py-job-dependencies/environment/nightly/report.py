def summary(results):
    problems = [result for result in results if result.status != "ok"]
    counts = [("ok", len(results) - len(problems)), ("failed", len(problems))]
    headline = ", ".join(f"{count} {label}" for label, count in counts if count) or "nothing to do"
    return "\n".join([headline] + [f"{result.name}: {result.detail}" for result in problems])
