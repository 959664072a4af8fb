"""Rebuild and measure the networks that read drawings. See docs/drawings.md."""
