"""Tests of the commands on users' own files."""
