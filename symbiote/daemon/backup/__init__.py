"""A home as one .tar.gz file, and back."""
