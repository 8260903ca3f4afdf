"""NumPy's functions: their signatures and keywords, over the operations of the extension module."""
