/**
 * Step n takes a store from version n to n + 1, and a new store runs them all. A released step is never edited: a
 * change to the tables is a further step. The dashboard migrates nothing, so its queries must work on every version.
 */
export const MIGRATIONS: readonly string[] = [
  `
CREATE TABLE runs (
  run VARCHAR, kind VARCHAR, created_at TIMESTAMP, settings JSON,
  -- How much of the run's journal these tables hold. It moves in the same transaction, so a batch counts once.
  journal_bytes BIGINT
);
CREATE TABLE arms (
  run VARCHAR, harness VARCHAR, model VARCHAR, harness_hash VARCHAR, model_hash VARCHAR, limits_hash VARCHAR,
  content JSON, model_settings JSON, notice VARCHAR
);
CREATE TABLE attempts (
  run VARCHAR, trial VARCHAR, task VARCHAR, category VARCHAR, split VARCHAR, harness VARCHAR, model VARCHAR,
  repeat INTEGER, passed BOOLEAN, reward DOUBLE, claimed BOOLEAN, stop_reason VARCHAR, error VARCHAR,
  tokens BIGINT, cost_usd DOUBLE, seconds DOUBLE, tool_calls INTEGER, tests_passed INTEGER, tests_failed INTEGER,
  started_at TIMESTAMP, steps INTEGER, protocol_errors INTEGER, input_tokens BIGINT, cache_read_tokens BIGINT,
  cache_write_tokens BIGINT, output_tokens BIGINT, tokens_bought BIGINT, path VARCHAR, task_hash VARCHAR,
  image_hash VARCHAR, harness_hash VARCHAR, model_hash VARCHAR, limits_hash VARCHAR, fault VARCHAR,
  grader_output VARCHAR, extra JSON, attempt INTEGER, superseded BOOLEAN
);
CREATE TABLE attempt_events (
  run VARCHAR, trial VARCHAR, seq INTEGER, kind VARCHAR, role VARCHAR, tool VARCHAR, input VARCHAR, output VARCHAR,
  tokens BIGINT, duration_ms DOUBLE, step INTEGER, shared BOOLEAN, stdout VARCHAR, stderr VARCHAR, exit_code INTEGER,
  data JSON, attempt INTEGER, superseded BOOLEAN
);
CREATE TABLE notes (run VARCHAR, notes JSON, position BIGINT);
CREATE TABLE forks (run VARCHAR, trial VARCHAR, fork_step INTEGER, position BIGINT);
CREATE TABLE experience (
  id VARCHAR, candidate VARCHAR, run VARCHAR, stage VARCHAR, model VARCHAR, base_hash VARCHAR, change_hash VARCHAR,
  patterns VARCHAR[], components VARCHAR[], rationale VARCHAR, tasks_read VARCHAR[], tasks INTEGER, verdict VARCHAR,
  pass_rate_delta DOUBLE, tokens_ratio DOUBLE, tool_calls_ratio DOUBLE, latency_ratio DOUBLE
);
CREATE TABLE embeddings (embedder VARCHAR, text_hash VARCHAR, vector DOUBLE[]);
CREATE TABLE skipped_proposals (proposer VARCHAR, harness VARCHAR, kind VARCHAR, reason VARCHAR, reply VARCHAR);

CREATE VIEW trials AS
SELECT run, trial, task, category, split, harness, model, repeat,
  CASE WHEN passed IS NULL THEN 'ungraded' ELSE 'graded' END AS status,
  attempts.* EXCLUDE (run, trial, task, category, split, harness, model, repeat, superseded), fork_step
FROM attempts
LEFT JOIN (SELECT run, trial, arg_max_null(fork_step, position) AS fork_step FROM forks GROUP BY ALL) USING (run, trial)
WHERE NOT superseded;

CREATE VIEW events AS SELECT * EXCLUDE (superseded) FROM attempt_events WHERE NOT superseded;
`,
  `
ALTER TABLE attempts ADD COLUMN diff VARCHAR;
CREATE OR REPLACE VIEW trials AS
SELECT run, trial, task, category, split, harness, model, repeat,
  CASE WHEN passed IS NULL THEN 'ungraded' ELSE 'graded' END AS status,
  attempts.* EXCLUDE (run, trial, task, category, split, harness, model, repeat, superseded, diff), fork_step, diff
FROM attempts
LEFT JOIN (SELECT run, trial, arg_max_null(fork_step, position) AS fork_step FROM forks GROUP BY ALL) USING (run, trial)
WHERE NOT superseded;
`,
];
