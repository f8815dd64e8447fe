"""Tests that start containers again and again, and so share the smallest stack."""
