"""Chiu and Fritz 2013, "Multi-class video co-segmentation with a generative multi-video model"."""

from coseg.methods.ddcrp.prior import sample_prior

__all__ = ["sample_prior"]
