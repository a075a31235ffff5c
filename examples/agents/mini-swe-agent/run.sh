# Skips the first-run questions and the download of a price list. The gateway counts the cost.
export MSWEA_CONFIGURED=true MSWEA_COST_TRACKING=ignore_errors LITELLM_LOCAL_MODEL_COST_MAP=True
exec "$AGENT_DIR/.venv/bin/mini" --yolo --exit-immediately --cost-limit 0 --model "openai/$MODEL" \
  --config mini.yaml --config "$AGENT_DIR/prompt.yaml" --task "$(<"$PROMPT_FILE")"
