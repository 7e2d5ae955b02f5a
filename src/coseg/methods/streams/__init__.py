"""Yang et al. 2015, "Temporally object-based video co-segmentation"."""
