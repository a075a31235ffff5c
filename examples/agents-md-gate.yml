# Copy this to .github/workflows/, and set OWNER, COMMIT, the agent, the model and its key.
# It expects tasks in agent-tasks/, such as those that `harness-lab make-tasks` writes.
name: Instructions gate
on:
  pull_request:
    paths:
      - "**/AGENTS.md"
      - "**/AGENTS.override.md"
      - ".agents/skills/**"
      - ".codex/skills/**"
permissions:
  contents: read
concurrency:
  group: instructions-gate-${{ github.ref }}
  cancel-in-progress: true
env:
  AGENT: codex
  MODEL: openai/gpt-6-luna
  BASE: ${{ github.event.pull_request.base.sha }}
  HARNESS_LAB: git+https://github.com/OWNER/harness-lab.git#COMMIT
jobs:
  gate:
    # A pull request from a fork gets no secrets.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: actions/cache@v4
        with:
          path: ~/.cache/harness-lab/agents
          key: harness-lab-${{ runner.arch }}-${{ env.AGENT }}-${{ env.HARNESS_LAB }}
      - name: Install harness-lab
        working-directory: ${{ runner.temp }}
        run: npm install --prefix lab "$HARNESS_LAB"
      - name: Take the tasks from the base, so that the change cannot edit its own test
        run: git worktree add --detach "$RUNNER_TEMP/base" "$BASE"
      - name: Gate
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: |
          # The config file names the endpoint that gets the key, so it is the base's too.
          rm -f harness-lab.config.json
          if [ -f "$RUNNER_TEMP/base/harness-lab.config.json" ]; then cp "$RUNNER_TEMP/base/harness-lab.config.json" .; fi
          "$RUNNER_TEMP/lab/node_modules/.bin/harness-lab" gate --agent "$AGENT" --base "$BASE" \
            --tasks "$RUNNER_TEMP/base/agent-tasks" --model "$MODEL" --repeats auto --budget-tokens 50000000 \
            --store "$RUNNER_TEMP/store" --name pr
      - name: Show the summary
        if: ${{ !cancelled() }}
        run: |
          summary="$RUNNER_TEMP/store/reports/pr/gate/summary.md"
          if [ -f "$summary" ]; then cat "$summary" >> "$GITHUB_STEP_SUMMARY"; fi
