"""The default method: proposal streams and open-ended classes on DINOv2 and SAM 2.1."""
