# Gates the harness in agent/ against its version on the base branch, with the tasks in tasks/ and the policy in gate.json.
# Copy this to .github/workflows/, and set the model and its key. harness-lab is not on npm, so set OWNER and COMMIT to
# those of your copy.
name: Harness gate
on:
  pull_request:
    paths: ["agent/**"]
permissions:
  contents: read
jobs:
  gate:
    # A pull request from a fork gets no secrets. Keep it so: a harness's own TypeScript modules run in the process that
    # holds the key.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      # The tasks, the policy and the config file come from the base, so the change is not judged by tests that it edited.
      # The two branch names become the labels of the arms.
      - name: Switch to the base
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: |
          git branch change
          git switch --create base "$BASE"
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - name: Install harness-lab
        working-directory: ${{ runner.temp }}
        run: npm install --prefix lab "git+https://github.com/OWNER/harness-lab.git#COMMIT"
      - name: Gate
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: |
          "$RUNNER_TEMP/lab/node_modules/.bin/harness-lab" gate --control ./agent#base --treatment ./agent#change \
            --tasks tasks --policy gate.json --name pr \
            --model openai/gpt-6-luna --repeats auto --budget-tokens 20000000
      - name: Show the summary
        if: ${{ !cancelled() && hashFiles('.harness-lab/reports/pr/gate/summary.md') != '' }}
        run: cat .harness-lab/reports/pr/gate/summary.md >> "$GITHUB_STEP_SUMMARY"
