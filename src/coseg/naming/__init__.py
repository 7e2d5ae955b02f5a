"""Names for classes, and the kinds of tracks, from SigLIP 2 and the detector's votes."""
