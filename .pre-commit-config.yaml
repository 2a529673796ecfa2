# The hooks run in the project's environment, so they use the same versions as `.ci/run`.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: ./dev run ruff check --fix --force-exclude
        language: system
        types_or: [python, pyi]
        require_serial: true
      - id: ruff-format
        name: ruff format
        entry: ./dev run ruff format --force-exclude
        language: system
        types_or: [python, pyi]
        require_serial: true
      - id: lint-imports
        name: import contracts
        entry: ./dev run lint-imports
        language: system
        types: [python]
        pass_filenames: false
      - id: model-manifest
        name: model manifest
        entry: ./dev run python -m handshape.config.manifest
        language: system
        files: ^resources/handshape_resources/models/
        pass_filenames: false
      - id: mypy
        name: mypy
        entry: ./dev run mypy
        language: system
        types: [python]
        pass_filenames: false
        stages: [pre-push]
default_install_hook_types: [pre-commit, pre-push]
