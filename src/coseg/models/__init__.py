"""DINOv2 and SAM 2.1: the only code that imports a network runtime."""
