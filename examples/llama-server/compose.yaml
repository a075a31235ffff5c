# A llama.cpp server for one GGUF file. Copy .env.example to .env, fill it in, and start one profile:
#   docker compose --profile cpu up --detach --wait
name: harness-lab-llama

x-server: &server
  environment:
    LLAMA_ARG_MODEL: /models/${MODEL_FILE:?set it in .env to the name of a GGUF file in MODELS_DIR}
    # Empty means no projector.
    LLAMA_ARG_MMPROJ: ${MMPROJ_FILE:+/models/${MMPROJ_FILE}}
    LLAMA_ARG_ALIAS: ${MODEL_NAME:-local}
    LLAMA_ARG_CTX_SIZE: ${CONTEXT_TOKENS:-32768}
    LLAMA_ARG_N_GPU_LAYERS: ${GPU_LAYERS:-auto}
    # Roles take turns, so one slot may have the whole context.
    LLAMA_ARG_N_PARALLEL: "1"
    LLAMA_ARG_JINJA: "1"
    # A sandbox on the private network need not see what the server is working on.
    LLAMA_ARG_ENDPOINT_SLOTS: "0"
    LLAMA_ARG_HOST: 0.0.0.0
    LLAMA_ARG_PORT: "8080"
  volumes:
    - type: bind
      source: ${MODELS_DIR:?set it in .env to the folder that holds your GGUF files}
      target: /models
      read_only: true
      bind:
        create_host_path: false
  # harness-lab calls the model from the host. The server asks for no key, so no other machine may reach it.
  ports:
    - 127.0.0.1:${LLAMA_PORT:-8080}:8080
  networks:
    published:
    sandboxes:
      aliases: [llama]
  healthcheck:
    test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8080/health"]
    interval: 10s
    timeout: 5s
    # A large model takes minutes to load, and /health answers 503 until it has.
    start_period: 10m
  security_opt:
    - no-new-privileges:true

services:
  cpu:
    <<: *server
    profiles: [cpu]
    image: ghcr.io/ggml-org/llama.cpp:server

  cuda:
    <<: *server
    profiles: [cuda]
    image: ghcr.io/ggml-org/llama.cpp:server-cuda
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]

  vulkan:
    <<: *server
    profiles: [vulkan]
    image: ghcr.io/ggml-org/llama.cpp:server-vulkan
    devices:
      - /dev/dri:/dev/dri

networks:
  # Docker publishes no port of a container that has only internal networks.
  published:
  # For `work --network harness-lab-models`: the server is http://llama:8080 there, and there is no way to the internet.
  sandboxes:
    name: ${MODEL_NETWORK:-harness-lab-models}
    internal: true
