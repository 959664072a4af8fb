"""Workloads and peers, timed side by side."""
