"""Facts over time, the entities that they are about, and answers drawn from them."""
