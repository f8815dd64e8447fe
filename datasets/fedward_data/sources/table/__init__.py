"""The `table` source: CSV, Parquet or a workbook, as people really save them."""
