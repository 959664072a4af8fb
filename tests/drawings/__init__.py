"""Tests of reading the lettering in drawings."""
