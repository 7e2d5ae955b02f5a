"""Finding inputs, decoding frames and writing video."""
