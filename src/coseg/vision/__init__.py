"""Flow, superpixels, descriptors and solvers: arrays in, arrays out."""
