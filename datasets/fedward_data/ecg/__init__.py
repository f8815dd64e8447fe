"""Electrocardiograms: from a recording to the inputs of a beat classifier."""
