# The image of tasks that bring none: Node, Python with pytest, and git.
FROM node:22-bookworm
RUN (python3 -m pytest --version && git --version && ps --version) \
  || (apt-get update \
    && apt-get install -y --no-install-recommends python3 python3-pytest git procps \
    && rm -rf /var/lib/apt/lists/*)
ENV LANG=C.UTF-8
WORKDIR /app
