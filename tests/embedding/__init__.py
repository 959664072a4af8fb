"""Tests of Network, its training loop and its three backends."""
