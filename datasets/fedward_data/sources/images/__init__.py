"""Images with a table of their labels, the public chest X-ray collections, and idx files."""
