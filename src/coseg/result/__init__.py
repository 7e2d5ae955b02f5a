"""The result folder: reading, writing and editing."""
