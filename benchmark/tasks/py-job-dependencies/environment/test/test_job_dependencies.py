import unittest

from nightly import Pipeline, PipelineError, run, summary


def build(needs, failing=""):
    """Jobs have one-letter names. Returns the pipeline and the list of calls."""
    pipeline, calls = Pipeline(), []
    for name, needed in needs.items():
        def action(name=name):
            calls.append(name)
            if name in failing:
                raise RuntimeError("boom")
        pipeline.add(name, action, needs=list(needed))
    return pipeline, calls


class JobDependenciesTest(unittest.TestCase):
    def test_needs_run_first(self):
        pipeline, calls = build({"a": "b", "b": ""})
        run(pipeline)
        self.assertEqual(calls, ["b", "a"])

    def test_a_failure_skips_its_dependants(self):
        pipeline, _ = build({"a": "", "b": "a"}, failing="a")
        self.assertEqual([result.status for result in run(pipeline)], ["failed", "skipped"])
