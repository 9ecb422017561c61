"""What a file is, whether it is whole, and what its owner should do next."""
