"""DINOv2, SAM 2.1 and DETR: the only code that imports a network runtime."""
