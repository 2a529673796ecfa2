"""ONNX inference: the detector, the segmenter, and the embedder with its appearance network."""
