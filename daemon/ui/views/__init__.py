"""The views of a project. Each calls the operations of the API, with the visitor's rights."""
