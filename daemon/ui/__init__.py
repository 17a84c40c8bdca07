"""The web page: server-rendered views over the same operations as the API, which also makes its edits."""
