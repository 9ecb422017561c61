"""Many files: finding them, naming their outputs, and sharing them among processes."""
