"""What is particular to each agent client: its wiring, its hooks and its transcripts."""
