"""The report, and the small pictures that it shows."""
