"""`coseg --version`."""


def version_option() -> None:
    """Video co-segmentation: unlabelled videos in; shared classes, masks and tracks out."""
