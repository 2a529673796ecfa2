"""How the shipped models and the demo clip are made. See docs/models.md."""

import handshape  # noqa: F401  (disables telemetry before a recipe imports ONNX Runtime)
