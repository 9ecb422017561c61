"""Archives: files that hold named members."""
