"""From a book to a manifest: a file ▶ blocks ▶ chapters ▶ segments ▶ spoken form.

Nothing is imported here, so that `cutting` can be used where the book libraries are absent.
"""
