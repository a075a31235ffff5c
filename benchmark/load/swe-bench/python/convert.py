"""Asks SWE-bench's package for the image and evaluation script of each instance.

Usage: convert.py SWEBENCH_FOLDER UNIDIFF_FOLDER, with a JSON list of instances on stdin. Prints a list of the same length.
"""

import json
import sys
from pathlib import Path
from types import ModuleType
from unittest.mock import MagicMock

NOT_PYTHON = "it is not in a Python repository, so its image may lack the Python that SWE-bench's log parser needs"


def load_package(folder):
    """Makes the package importable without its dependencies, which only download data sets and drive containers."""
    for name in ("swebench", "swebench.harness"):
        sys.modules[name] = ModuleType(name)
        sys.modules[name].__path__ = [str(Path(folder, *name.split(".")))]
    for name in ("datasets", "dotenv", "requests", "tqdm"):
        sys.modules[name] = MagicMock()


def from_own_script(instance):
    """Since release 5, an instance carries its image and script."""
    from swebench.harness.log_parsers import PARSER_REGISTRY
    from swebench.harness.utils import make_test_spec

    spec = make_test_spec(instance)
    parser = PARSER_REGISTRY.get(spec.log_parser)
    if parser is None:
        return {"reason": f"SWE-bench has no log parser named {spec.log_parser}"}
    if not parser.__module__.endswith(".python"):
        return {"reason": NOT_PYTHON}
    return {"image": spec.image, "script": spec.eval_script}


def from_repository_table(instance):
    """Before release 5, the package held the commands of each repository and version."""
    from swebench.harness.constants import MAP_REPO_TO_EXT, MAP_REPO_VERSION_TO_SPECS
    from swebench.harness.test_spec.create_scripts import make_eval_script_list
    from swebench.harness.test_spec.test_spec import TestSpec

    repo, version, base = instance["repo"], instance["version"], instance["base_commit"]
    specs = MAP_REPO_VERSION_TO_SPECS.get(repo, {}).get(version)
    if specs is None:
        return {"reason": f"SWE-bench has no test commands for version {version or 'none'} of {repo}"}
    if MAP_REPO_TO_EXT[repo] != "py":
        return {"reason": NOT_PYTHON}
    commands = make_eval_script_list(instance, specs, "testbed", "/testbed", base, instance["test_patch"])
    # With no test file to reset, this command would check out the whole commit, and undo work that the agent committed.
    commands = [command for command in commands if command.strip() != f"git checkout {base}"]
    spec = TestSpec(
        instance_id=instance["instance_id"],
        repo=repo,
        version=version,
        repo_script_list=[],
        eval_script_list=commands,
        env_script_list=[],
        arch="x86_64",
        FAIL_TO_PASS=[],
        PASS_TO_PASS=[],
        language="py",
        docker_specs={},
        namespace="swebench",
    )
    return {"image": spec.instance_image_key, "script": spec.eval_script}


def convert(instance):
    from unidiff import PatchSet, UnidiffParseError

    try:
        added = [file.path for file in PatchSet(instance["test_patch"]) if file.source_file == "/dev/null"]
        converted = from_own_script(instance) if instance.get("eval_script") else from_repository_table(instance)
    except UnidiffParseError as error:
        return {"reason": f"its test_patch is not a valid diff ({str(error).strip()})"}
    except KeyError as error:
        return {"reason": f"it has no {error}"}
    return {**converted, "addedTests": added}


if __name__ == "__main__":
    load_package(sys.argv[1])
    sys.path.append(sys.argv[2])
    json.dump([convert(instance) for instance in json.load(sys.stdin)], sys.stdout)
