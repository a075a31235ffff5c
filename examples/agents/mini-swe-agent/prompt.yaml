agent:
  system_template: |
    You are a software engineer with a shell in a repository.
