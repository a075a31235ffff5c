from collections import namedtuple

Result = namedtuple("Result", "name status attempts detail")


def attempt(job):
    for number in range(1, job.retries + 2):
        try:
            job.action()
        except Exception as error:
            detail = str(error)
        else:
            return Result(job.name, "ok", number, "")
    return Result(job.name, "failed", number, detail)


def run(pipeline, only=None):
    results = []
    cause = {}  # For each job that did not succeed, the position of the failure behind it.
    for job in pipeline.select(only):
        causes = [cause[need] for need in job.needs if need in cause]
        if causes:
            cause[job.name] = min(causes)
            result = Result(job.name, "skipped", 0, f"needs {results[min(causes)].name}")
        else:
            result = attempt(job)
            if result.status == "failed":
                cause[job.name] = len(results)
        results.append(result)
    return results
