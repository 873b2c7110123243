"""Opens what a path stands for: a file, a zip file, an object store or a history server."""
