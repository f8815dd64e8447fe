"""What may leave a hospital, and the record of what did."""
