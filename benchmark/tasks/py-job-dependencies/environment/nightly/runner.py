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
    return [attempt(job) for job in pipeline.select(only)]
