/**
 * Each rival in its batch mode, with the settings that make it fastest. Containers have no network, as ours have none,
 * and stop at once: by default an idle process 1 ignores SIGTERM, and each removal would wait out a grace period.
 * Configuration is written as JSON, which is valid YAML.
 */
import { readdirSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { z } from "zod";
import { type Contender, execute } from "./contender.js";
import { COUNT_LEDGER, INSTRUCTION, writeFiles, writeTask } from "./workload.js";

const DRIVERS = fileURLToPath(new URL("drivers", import.meta.url));
const KEY = "unused";
const SERVICE = { network_mode: "none", stop_grace_period: "0s" };

/** No telemetry, price list or data set is sent or fetched. */
const OFFLINE = {
  DO_NOT_TRACK: "1",
  HARBOR_TELEMETRY: "off",
  HF_HUB_DISABLE_TELEMETRY: "1",
  HF_HUB_OFFLINE: "1",
  LITELLM_LOCAL_MODEL_COST_MAP: "True",
};

function readJson(...path: string[]): unknown {
  return JSON.parse(readFileSync(join(...path), "utf8"));
}

async function versionIn(venv: string, distribution: string): Promise<string> {
  const code = `from importlib.metadata import version; print(version("${distribution}"))`;
  return (await execute({ program: join(venv, "bin", "python"), args: ["-c", code] }, tmpdir())).stdout.trim();
}

/** Its SWE-bench batch runner on a local data set. It has no grader: its closing command submits the ledger's length. */
export function miniSweAgent(venv: string): Contender {
  const submit = `echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT && ${COUNT_LEDGER}`;
  const predictions = z.record(z.string(), z.object({ model_patch: z.string().nullable() }));
  return {
    name: "mini-swe-agent",
    dialect: { tool: "bash", ending: { calls: [{ name: "bash", arguments: { command: submit } }] } },
    inDocker: true,
    version: () => versionIn(venv, "mini-swe-agent"),
    prepare({ image, trials, concurrency }, url, folder) {
      const instances = Array.from({ length: trials }, (_, index) =>
        JSON.stringify({ instance_id: `ledger-${index}`, problem_statement: INSTRUCTION, image_name: image }),
      );
      const config = {
        agent: { system_template: "You can run shell commands.", instance_template: "{{task}}", cost_limit: 0 },
        environment: {
          cwd: "/app",
          interpreter: ["bash", "-c"],
          run_args: ["--rm", "--network=none", "--stop-timeout=0"],
        },
        model: {
          model_name: "openai/scripted",
          cost_tracking: "ignore_errors",
          model_kwargs: { api_base: url, api_key: KEY },
        },
      };
      writeFiles(folder, { "instances/test.jsonl": instances.join("\n"), "config.yaml": JSON.stringify(config) });
      const args = [
        ...["swebench", "--subset", join(folder, "instances"), "--split", "test", "--config", "config.yaml"],
        ...["--workers", String(concurrency), "--output", "out"],
      ];
      return { program: join(venv, "bin", "mini-extra"), args, env: { ...OFFLINE, MSWEA_SILENT_STARTUP: "1" } };
    },
    passed: (folder, _stdout, { commands }) =>
      Object.values(predictions.parse(readJson(folder, "out", "preds.json"))).filter(
        (prediction) => Number(prediction.model_patch) === commands,
      ).length,
  };
}

/** `inspect eval` with its own bash tool and Docker sandbox, no display, and every limit raised to the concurrency. */
export function inspect(venv: string): Contender {
  const program = join(venv, "bin", "inspect");
  const score = z.object({
    scored_samples: z.number(),
    metrics: z.object({ accuracy: z.object({ value: z.number() }) }),
  });
  const header = z.union([
    z.object({ error: z.object({ message: z.string() }) }),
    z.object({ results: z.object({ scores: z.tuple([score]) }) }),
  ]);
  return {
    name: "Inspect",
    dialect: { tool: "bash", ending: { text: "Done." } },
    inDocker: true,
    version: () => versionIn(venv, "inspect-ai"),
    prepare({ image, trials, commands, concurrency }, url, folder) {
      const service = { image, "x-local": true, command: "tail -f /dev/null", working_dir: "/app", ...SERVICE };
      writeFiles(folder, {
        "compose.yaml": JSON.stringify({ services: { default: service } }),
        "ledger.py": readFileSync(join(DRIVERS, "inspect_task.py"), "utf8"),
        "task.json": JSON.stringify({ instruction: INSTRUCTION, count: COUNT_LEDGER, trials, commands }),
      });
      const limits = ["samples", "sandboxes", "connections"].flatMap((limit) => [`--max-${limit}`, `${concurrency}`]);
      const args = [
        ...["eval", "ledger.py", "--task-config", "task.json", "--model", "openai-api/bench/scripted"],
        ...["--display", "none", "--no-log-realtime", "--no-score-display", "--log-dir", "logs"],
        ...[...limits, "--max-subprocesses", String(2 * concurrency)],
      ];
      return { program, args, env: { ...OFFLINE, BENCH_BASE_URL: url, BENCH_API_KEY: KEY } };
    },
    async passed(folder) {
      const log = readdirSync(join(folder, "logs")).find((name) => name.endsWith(".eval"));
      const args = ["log", "dump", "--header-only", `logs/${log}`];
      const { stdout } = await execute({ program, args, env: OFFLINE }, folder);
      const recorded = header.parse(JSON.parse(stdout));
      // Inspect exits with 0 after a failed evaluation, and with no display only its log says why.
      if ("error" in recorded) throw new Error(recorded.error.message);
      const [{ scored_samples: scored, metrics }] = recorded.results.scores;
      return Math.round(scored * metrics.accuracy.value);
    },
  };
}

/**
 * `harbor run` on the same task as ours, with a prebuilt image. The network is cut in Compose, because Harbor's own
 * "no-network" builds and starts a sidecar.
 */
export function harbor(venv: string): Contender {
  const result = z.object({ verifier_result: z.object({ rewards: z.object({ reward: z.number() }) }) });
  return {
    name: "Harbor",
    dialect: { ending: { text: "DONE" } },
    inDocker: true,
    version: () => versionIn(venv, "harbor"),
    prepare({ image, trials, commands, concurrency }, url, folder) {
      const job = {
        job_name: "job",
        n_attempts: trials,
        n_concurrent_trials: concurrency,
        quiet: true,
        // `delete` would also ask Compose to remove images. The containers are removed either way.
        environment: { type: "docker", delete: false, extra_docker_compose: [join(folder, "compose.yaml")] },
        agents: [{ import_path: "harbor_agent:ShellAgent", model_name: "openai/scripted" }],
        tasks: [{ path: writeTask(folder, commands, [`docker_image = ${JSON.stringify(image)}`]) }],
      };
      writeFiles(folder, {
        "job.json": JSON.stringify(job),
        "compose.yaml": JSON.stringify({ services: { main: { ...SERVICE, working_dir: "/app" } } }),
        "harbor_agent.py": readFileSync(join(DRIVERS, "harbor_agent.py"), "utf8"),
      });
      const env = { ...OFFLINE, PYTHONPATH: folder, OPENAI_BASE_URL: url, OPENAI_API_KEY: KEY };
      return { program: join(venv, "bin", "harbor"), args: ["run", "--config", "job.json", "--yes"], env };
    },
    passed: (folder) =>
      readdirSync(join(folder, "jobs", "job"))
        .filter((name) => name.startsWith("ledger__"))
        .map((trial) => result.safeParse(readJson(folder, "jobs", "job", trial, "result.json")))
        .filter(({ data }) => data?.verifier_result.rewards.reward === 1).length,
  };
}
