"""What a program needs of its machine: files, cores, imports, settings and logs."""
