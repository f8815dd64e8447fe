"""Tests of one stack of five hospitals, which is erased when the last of them ends."""
