"""The fault drill: writers and a subscriber at work while the servers under them are broken."""
