"""The one renderer. Text is made here, last, from items and other replies, and is never parsed back.

The web page draws the same items, and takes their marks and points from `items.py`.
"""
