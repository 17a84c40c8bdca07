"""What is built on the store and on search, one subject to a module or folder."""
