"""What NVIDIA's driver says of its cards."""

import os
import shutil
import subprocess

TOOL = "nvidia-smi"  # comes with the driver


def has_driver() -> bool:
    return shutil.which(TOOL) is not None


def free_bytes() -> int:
    """The free memory of the card that this process would use, or 0 if the driver does not tell."""
    if not has_driver():
        return 0
    card = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    query = [TOOL, f"--id={card}", "--query-gpu=memory.free", "--format=csv,noheader,nounits"]
    mebibytes = subprocess.run(query, capture_output=True, text=True, check=False).stdout.strip()
    return int(mebibytes) * 2**20 if mebibytes.isdigit() else 0
