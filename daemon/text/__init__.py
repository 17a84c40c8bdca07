"""Reading text: words, passages, dates and citations. All of it is pure."""
