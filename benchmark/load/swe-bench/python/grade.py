"""Grades the log of an evaluation script with SWE-bench's own parser and rules.

Usage: grade.py LOG REWARD_FOLDER. The files instance.json and swebench/ lie beside this one.
"""

import json
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

HERE = Path(__file__).parent
SHOWN_LOG_LINES = 200
# Bash's trace prints each marker in quotes.
MARKER_REMAINS = ("'", "+ : '")

sys.path.insert(0, str(HERE))
# Only the grading part of the package is here. It imports these for type hints and for other languages' parsers.
for name in ("harness.test_spec", "harness.test_spec.test_spec", "harness.utils", "utils"):
    sys.modules[f"swebench.{name}"] = MagicMock()

from swebench.harness.constants import END_TEST_OUTPUT, START_TEST_OUTPUT
from swebench.harness.grading import get_eval_report


def main(log_path, reward_folder):
    spec = SimpleNamespace(**json.loads((HERE / "instance.json").read_text()))
    # Tests can print any bytes, and the package reads the log as UTF-8.
    log = log_path.read_bytes().decode(errors="replace")
    log_path.write_bytes(log.encode())
    test_output = log.split(START_TEST_OUTPUT)[-1].split(END_TEST_OUTPUT)[0]
    lines = [line for line in test_output.splitlines() if line not in MARKER_REMAINS]
    print("\n".join(lines[-SHOWN_LOG_LINES:]))

    prediction = {"instance_id": spec.instance_id, "model_patch": ""}
    report = get_eval_report(spec, prediction, str(log_path), True)[spec.instance_id]
    statuses = report.get("tests_status", {})
    passed = {name for group in statuses.values() for name in group["success"]}
    # With no reward, the reference solution decides whether the image or the agent is at fault.
    if not passed and (END_TEST_OUTPUT not in log or "command not found" in test_output or report.get("infra_failure")):
        sys.exit("The tests did not run.")

    failed = {name for group in statuses.values() for name in group["failure"]}
    # Release 4 overlooks a test that should now pass and was skipped. Release 5 fails it, and so do we.
    failed |= set(spec.FAIL_TO_PASS) - passed
    tests = [{"name": name, "status": "failed"} for name in sorted(failed)]
    tests += [{"name": name, "status": "passed"} for name in sorted(passed)]
    summary = {"passed": len(passed), "failed": len(failed)}
    (reward_folder / "ctrf.json").write_text(json.dumps({"results": {"summary": summary, "tests": tests}}))
    for group in ("FAIL_TO_PASS", "PASS_TO_PASS"):
        names = set(getattr(spec, group))
        print(f"{group}: {len(names & passed)} of {len(names)} pass")
    (reward_folder / "reward.txt").write_text("1" if report["resolved"] and not failed else "0")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
