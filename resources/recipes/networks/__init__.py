"""Architectures, losses, the training loop and ONNX export."""
