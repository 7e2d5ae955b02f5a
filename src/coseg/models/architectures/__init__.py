"""The networks, written as ONNX graphs from the blocks in `coseg.models.blocks`."""
